"""Times hone-select and its peers in one run: `python -m tests.benchmarks.speed [PART ...]`."""

from tests.benchmarks.parts import run_parts

PARTS = ["subflow", "peers", "bulk", "reading", "features"]
run_parts(__package__, PARTS, ["prefect", "dspy", "its-hub"])
