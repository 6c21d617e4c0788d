"""A real Prefect server on loopback, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx

from tests.processes import wait_until


@contextmanager
def running_server(home, settings):
    """Yields the API's URL and the server's process. `settings` are environment variables."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/api"
    own = {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": url,
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1"]
    with (home / "server.log").open("wb") as log:
        server = subprocess.Popen(
            [*command, "--port", str(port)], env=os.environ | own | settings, stdout=log, stderr=log
        )
    try:
        wait_until(lambda: server.poll() is not None or _is_up(url), seconds=300, pause=0.25)
        assert server.poll() is None, (home / "server.log").read_text()
        yield url, server
        _drain_prefect_workers()
    finally:
        server.terminate()
        server.wait()


def _is_up(url):
    try:
        return httpx.get(f"{url}/health").is_success
    except httpx.TransportError:
        return False


def _drain_prefect_workers():
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all()
    EventsWorker.drain_all()
