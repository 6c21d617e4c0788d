"""A real PostgreSQL and real process workers, all on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

PASSWORD = "correct-horse-battery"


def _programs():
    installed = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *installed]))
    assert initdb, "these tests need PostgreSQL's server programs"
    return Path(initdb).resolve().parent


@pytest.fixture(scope="session")
def postgres_server():
    # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="hone-select-postgres-") as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [_programs() / program, "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdin=subprocess.DEVNULL)

        run("initdb", "-U", "hone", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N")
        settings = f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off"
        run("pg_ctl", "-o", settings, "-l", "log", "-w", "start")
        try:
            yield f"postgresql://hone:{PASSWORD}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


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
