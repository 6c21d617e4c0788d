"""A real PostgreSQL on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "correct-horse-battery"


def _programs():
    installed = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *installed]))
    assert initdb, "these tests need PostgreSQL's server programs"
    return Path(initdb).resolve().parent


@contextmanager
def running_postgres():
    """Yields its URL, without a database."""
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
            quiet = dict.fromkeys(["stdin", "stdout"], subprocess.DEVNULL)
            subprocess.run(command, user=user, cwd=folder, check=True, **quiet)

        run("initdb", "-U", "hone", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N")
        settings = f"-h 127.0.0.1 -p {port} -k {folder}"
        run("pg_ctl", "-o", settings, "-l", "log", "-w", "start")
        try:
            yield f"postgresql://hone:{PASSWORD}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")
