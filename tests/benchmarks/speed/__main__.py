"""Times hone-select and its peers in one run: `python -m tests.benchmarks.speed [PART ...]`.

Each part runs in a fresh process and an empty folder, so none warms or burdens another.
"""

import importlib
import os
import platform
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

PARTS = ["subflow", "peers", "bulk", "reading", "features"]
ROOT = Path(__file__).parents[3]


def main(arguments):
    if arguments[:1] == ["--here"]:
        importlib.import_module(f"{__package__}.{arguments[1]}").main()
        return
    if unknown := set(arguments) - set(PARTS):
        sys.exit(f"no such part: {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    versions = ", ".join(f"{name} {version(name)}" for name in ("prefect", "dspy", "its-hub"))
    machine = f"{os.cpu_count()} cores, {platform.machine()}"
    print(f"{machine}, Python {platform.python_version()}, {versions}")
    for part in arguments or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            inherited = {
                k: v for k, v in os.environ.items() if not k.startswith(("PREFECT", "HONE"))
            }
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
            command = [sys.executable, "-m", __package__, "--here", part]
            subprocess.run(command, cwd=folder, env=environment, check=True)


main(sys.argv[1:])
