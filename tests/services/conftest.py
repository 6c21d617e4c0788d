"""A real PostgreSQL and real process workers, all on loopback."""

import os
import signal
import subprocess
import sys
import uuid
from contextlib import suppress

import pytest

from tests.postgres_server import running_postgres


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as url:
        yield url


@pytest.fixture
def postgres(postgres_server):
    """The URL of a new, empty database."""
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"


@pytest.fixture
def background(tmp_path):
    """Starts `python -m ...` in a session of its own, and ends it with all that it started."""
    started = []

    def start(*arguments, env, cwd=None):
        log = tmp_path / f"process-{len(started)}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", *map(str, arguments)],
                env=os.environ | env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        process.log = log
        started.append(process)
        return process

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print(process.log.read_text()[-5000:])


@pytest.fixture
def worker(server, background):
    def start(pool, env):
        polling = {"PREFECT_WORKER_QUERY_SECONDS": "1"}
        command = ["prefect", "worker", "start", "--pool", pool, "--type", "process"]
        return background(*command, "--limit", "1", env=server.env | polling | env)

    return start
