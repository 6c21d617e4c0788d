"""Every test gets its own folder and store. Those that ask share one real Prefect server."""

import os
import signal
import subprocess
import sys
import tempfile
import threading

import httpx
import pytest
from hypothesis import HealthCheck, settings

from tests.model_server import running_model_server
from tests.prefect_server import running_server
from tests.processes import wait_until

_OWN_SETTINGS = ("PREFECT_", "HONE_SELECT_STORE", "HONE_SELECT_FILES", "OPENAI_", "ANTHROPIC_")
# Prefect reads its settings when it is first imported, so they are set before anything else.
for name in [name for name in os.environ if name.startswith(_OWN_SETTINGS)]:
    del os.environ[name]
_home = tempfile.TemporaryDirectory(prefix="hone-select-tests-")
os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_HOME=_home.name,
    PREFECT_LOGGING_TO_API_BATCH_INTERVAL="0.1",
    COLUMNS="80",
)
# A shell starts background jobs with Ctrl-C ignored, which the programs under test would inherit.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)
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
def never():
    """An event for user code to hang on."""
    event = threading.Event()
    yield event
    event.set()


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
    services = "PREFECT_SERVER_SERVICES_"
    batching = {
        f"{services}{service}_{setting}": value
        for service in ("TASK_RUN_RECORDER", "EVENT_PERSISTER")
        for setting, value in (("BATCH_SIZE", "200"), ("FLUSH_INTERVAL", "1"))
    }
    with running_server(tmp_path_factory.mktemp("prefect-server"), batching) as (url, _):
        yield url


class Server:
    def __init__(self, url):
        self.url = url
        self.env = {"PREFECT_API_URL": url}

    def send(self, path, body=None, method="POST"):
        """Asked again for as long as the answer is 503, which SQLite gives when it is busy."""

        def answer():
            response = httpx.request(method, f"{self.url}/{path}", json=body, timeout=60)
            return response.status_code != 503 and response

        return self.eventually(answer).raise_for_status()

    def read(self, kind, **filters):
        """What the server holds of a kind, such as "task_runs", as JSON."""
        return self.send(f"{kind}/filter", filters).json()

    def eventually(self, look):
        """The first truthy answer: task runs, logs and events reach the server a little late."""
        return wait_until(look, pause=0.2)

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


@pytest.fixture
def service():
    """A scripted model service on loopback."""
    with running_model_server() as running:
        yield running
