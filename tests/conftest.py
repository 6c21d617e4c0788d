"""Every test gets its own folder and store. Those that ask share one real Prefect server."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import pytest
from hypothesis import HealthCheck, settings

# Prefect reads its settings when it is first imported, so they are set before anything else.
for name in [name for name in os.environ if name.startswith(("PREFECT_", "HONE_SELECT_STORE"))]:
    del os.environ[name]
_home = tempfile.TemporaryDirectory(prefix="hone-select-tests-")
os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_HOME=_home.name,
    PREFECT_LOGGING_TO_API_BATCH_INTERVAL="0.1",
    COLUMNS="80",
)
settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    """Runs the real program in a process of its own."""

    def run(*arguments, env=None, cwd=None, input=None):
        return subprocess.run(
            [sys.executable, "-m", "hone_select", *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            cwd=cwd,
            input=input or "",
            timeout=300,
        )

    return run


@pytest.fixture(scope="session")
def prefect_url(tmp_path_factory):
    """The API of a real Prefect server on loopback, with its UI."""
    home = tmp_path_factory.mktemp("prefect-server")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/api"
    services = "PREFECT_SERVER_SERVICES_"
    environment = os.environ | {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": url,
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        f"{services}TASK_RUN_RECORDER_BATCH_SIZE": "200",
        f"{services}TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        f"{services}EVENT_PERSISTER_BATCH_SIZE": "200",
        f"{services}EVENT_PERSISTER_FLUSH_INTERVAL": "1",
    }
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1"]
    with Path(home, "server.log").open("wb") as log:
        server = subprocess.Popen(
            [*command, "--port", str(port)], env=environment, stdout=log, stderr=log
        )
    try:
        give_up = time.monotonic() + 300
        while not _is_up(url):
            assert server.poll() is None and time.monotonic() < give_up, home / "server.log"
            time.sleep(0.2)
        yield url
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


class Server:
    def __init__(self, url):
        self.url = url
        self.env = {"PREFECT_API_URL": url}

    def read(self, kind, **filters):
        """What the server holds of a kind, such as "task_runs", as JSON."""
        return (
            httpx.post(f"{self.url}/{kind}/filter", json=filters, timeout=60)
            .raise_for_status()
            .json()
        )

    def eventually(self, look):
        """The first truthy answer: task runs, logs and events reach the server a little late."""
        give_up = time.monotonic() + 60
        while not (found := look()):
            assert time.monotonic() < give_up, "the server never showed it"
            time.sleep(0.2)
        return found

    def tasks_of(self, result):
        """A finished selection's task runs, by name."""

        def finished():
            runs = self.read("task_runs", flow_runs={"id": {"any_": [result.run.link.flow_run_id]}})
            ended = all(run["state_type"] in ("COMPLETED", "FAILED") for run in runs)
            by_name = {run["name"]: run for run in runs}
            return ended and "select" in by_name and by_name

        return self.eventually(finished)


@pytest.fixture
def server(prefect_url):
    """Points this process at the server; `server.env` does the same for a subprocess."""
    from prefect.settings import PREFECT_API_URL, PREFECT_UI_URL, temporary_settings

    ui = prefect_url.removesuffix("/api")
    with temporary_settings({PREFECT_API_URL: prefect_url, PREFECT_UI_URL: ui}):
        yield Server(prefect_url)
