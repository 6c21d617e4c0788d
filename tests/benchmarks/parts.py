"""Runs each part of a benchmark in a fresh process and folder, so none warms or burdens another."""

import importlib
import os
import platform
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run_parts(package, parts, libraries):
    """All of them, or those named on the command line."""
    if sys.argv[1:2] == ["--here"]:
        importlib.import_module(f"{package}.{sys.argv[2]}").main()
        return
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"no such part: {', '.join(unknown)}; choose from {', '.join(parts)}")
    versions = ", ".join(f"{name} {version(name)}" for name in libraries)
    machine = f"{os.cpu_count()} cores, {platform.machine()}"
    print(f"{machine}, Python {platform.python_version()}, {versions}")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT", "HONE"))}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            environment = inherited | {
                "PYTHONPATH": str(ROOT),
                "PYTHONUNBUFFERED": "1",
                "PREFECT_HOME": f"{folder}/prefect",
                "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "ERROR",
                "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
                "DO_NOT_TRACK": "1",
                "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            }
            print(f"\n## {part}", flush=True)
            command = [sys.executable, "-m", package, "--here", part]
            subprocess.run(command, cwd=folder, env=environment, check=True)
