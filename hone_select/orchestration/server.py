"""A temporary Prefect server, for when none is configured.

Prefect's own gives up on a slow start, prints its tracebacks to the user's terminal, dies of
the user's Ctrl-C before it hears how the run ended, and outlives a killed client.
"""

import atexit
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx
from prefect.context import FlowRunContext, TaskRunContext
from prefect.settings import (
    PREFECT_API_URL,
    PREFECT_UI_URL,
    get_current_settings,
    temporary_settings,
)

from hone_select.calls import children
from hone_select.errors import ServiceError
from hone_select.model.hosts import is_local_url
from hone_select.model.run import PrefectLink
from hone_select.model.secrets import scrub
from hone_select.store.location import lasting_folder

BATCHING_SETTINGS = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "2",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "200",
}
"""Without these, SQLite is busy with task events when the next run starts, and refuses it."""
_START_SECONDS = 600
_STOP_SECONDS = 20
_SERVE = """
import sys, uvicorn
from prefect.server.api.server import create_app
app = create_app(ephemeral=sys.argv[2] == "ephemeral")
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
"""
_lock = threading.Lock()
_temporary_urls: dict[bool, str] = {}
"""By whether the server schedules."""


@contextmanager
def prefect_server(*, scheduling: bool = False) -> Iterator[None]:
    """Flows called inside use the configured server or else a temporary one, which records to
    Prefect's own database and lasts until this process ends. With `scheduling`, it also runs the
    scheduler and the UI."""
    if get_current_settings().api.url or FlowRunContext.get() or TaskRunContext.get():
        yield
        return
    with _lock:
        if scheduling not in _temporary_urls:
            _temporary_urls[scheduling] = _start(scheduling)
    url = _temporary_urls[scheduling]
    updates: dict[Any, str] = {PREFECT_API_URL: url}
    if scheduling:
        updates[PREFECT_UI_URL] = url.removesuffix("/api")
    with temporary_settings(updates):
        yield


def current_flow_run_id() -> str | None:
    context = FlowRunContext.get()
    return str(context.flow_run.id) if context and context.flow_run else None


def current_link(parent_flow_run_id: str | None = None) -> PrefectLink:
    """Of the flow run that is running."""
    flow_run_id = current_flow_run_id()
    return PrefectLink(flow_run_id, parent_flow_run_id, ui_page(f"runs/flow-run/{flow_run_id}"))


def ui_page(path: str) -> str | None:
    """None if the server has no UI. The one under /v2 redirects from these paths."""
    settings = get_current_settings()
    if not settings.ui_url or settings.api.url in (None, _temporary_urls.get(False)):
        return None
    return str(httpx.URL(f"{settings.ui_url.rstrip('/')}/{path}").copy_with(userinfo=b""))


def unreachable(error: BaseException) -> ServiceError | None:
    """The error to raise instead, if this one means that the server does not answer."""
    if not any(isinstance(cause, httpx.TransportError) for cause in (error, error.__cause__)):
        return None
    return ServiceError(
        scrub(f"the Prefect server at {get_current_settings().api.url} does not answer: ")
        + "start it, unset PREFECT_API_URL, or run without Prefect"
    )


def is_local() -> bool:
    url = get_current_settings().api.url
    return not url or is_local_url(url)


def _start(scheduling: bool) -> str:
    print(
        "No Prefect server is configured, so a temporary one is starting. To skip this wait, run "
        "`prefect server start` and set PREFECT_API_URL.",
        file=sys.stderr,
    )
    log = lasting_folder() / "temporary-server.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    environment = {
        **BATCHING_SETTINGS,
        **os.environ,
        **get_current_settings().to_environment_variables(exclude_unset=True),
        "PREFECT_SERVER_UI_ENABLED": str(scheduling),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(lasting_folder() / "ui"),
    }
    children.start_watcher()
    # Another process may take the port, or be setting up the same new database.
    for _ in range(3):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        url = f"http://127.0.0.1:{port}/api"
        with log.open("wb") as output:
            server = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-c",
                    _SERVE,
                    str(port),
                    "full" if scheduling else "ephemeral",
                ],
                env=environment | {"PREFECT_SERVER_UI_API_URL": url},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        children.watch(server.pid)
        atexit.register(_stop, server)
        if _comes_up(server, url):
            return url
        _stop(server)
    raise ServiceError(f"the temporary Prefect server did not start: see {log}")


def _comes_up(server: subprocess.Popen[bytes], url: str) -> bool:
    give_up = time.monotonic() + _START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while server.poll() is None and time.monotonic() < give_up:
            with suppress(httpx.TransportError):
                if client.get(f"{url}/health").is_success:
                    return True
            time.sleep(0.1)
    return False


def _stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.wait(_STOP_SECONDS)
    server.kill()
    children.forget(server.pid)
