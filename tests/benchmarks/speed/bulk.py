"""`batch --bulk` as a whole process under a Prefect server, and the same batch run again."""

import os
from pathlib import Path

from hone_select.orchestration.server import BATCHING_SETTINGS
from tests.benchmarks.speed.workload import write_tasks
from tests.benchmarks.timing import program, row, shown
from tests.prefect_server import running_server


def main():
    Path("server").mkdir()
    with running_server(Path("server").resolve(), BATCHING_SETTINGS) as (url, _):
        os.environ["PREFECT_API_URL"] = url
        row("best-of-16 selections", "time", "a second", "peak MB", "run again")
        for count, options in ((100, []), (1_000, ["--bulk"]), (10_000, ["--bulk"])):
            command = ["batch", "tests.benchmarks.speed.workload:best_of_16", write_tasks(count)]
            command += ["--out", f"{count}.jsonl", "--store", f"{count}.db", *options]
            (seconds, megabytes), (again, _) = program(*command), program(*command)
            label = f"{count:,}, {'--bulk' if options else 'each a subflow'}"
            row(label, shown(seconds), f"{count / seconds:.3g}", f"{megabytes:.0f}", shown(again))
