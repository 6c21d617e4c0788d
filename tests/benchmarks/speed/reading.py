"""`explain` and `runs` as whole processes, on a small store and on one of 100,000 runs."""

import shutil
import sqlite3
import statistics
from contextlib import closing
from pathlib import Path

from tests.benchmarks.speed.workload import best_of_16
from tests.benchmarks.timing import process, program, row, shown

REAL_RUNS, COPIES = 100, 999


def multiply(path):
    """Copies of real runs under new ids and times, which is much quicker than making more."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "CREATE TEMP TABLE copies AS WITH RECURSIVE n(i) AS "
            "(SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
            "SELECT id AS old, lower(hex(randomblob(16))) AS new, i FROM n, runs",
            [COPIES],
        )
        changes = {
            "id": "new",
            "trace_id": "new",
            "sequence": "NULL",
            "started_ns": "started_ns - i * 1000000000",
        }
        for table, key in (("runs", "id"), ("spans", "trace_id")):
            columns = [
                changes.get(c[1], c[1]) for c in database.execute(f"PRAGMA table_info({table})")
            ]
            database.execute(
                f"INSERT INTO {table} SELECT {', '.join(columns)} "
                f"FROM copies JOIN {table} ON {key} = old"
            )


def main():
    for topic in range(REAL_RUNS):
        run_id = best_of_16.run(topic, store="made.db", orchestrate=False).run_id
    with closing(sqlite3.connect("made.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    for name in ("small.db", "large.db"):
        shutil.copyfile("made.db", name)
    multiply("large.db")
    row(
        "store bytes a selection (N=16, 80 calls)",
        f"{Path('large.db').stat().st_size // 100_000:,}",
    )
    row("", "100 runs", "100,000 runs", "of the import")
    commands = [
        ["explain", "last"],
        ["explain", run_id[:8]],
        ["runs"],
        ["runs", "--selector", "bench"],
    ]
    works = [
        lambda c=c, s=s: program(*c, "--store", s)
        for c in commands
        for s in ("small.db", "large.db")
    ]
    works.insert(0, lambda: process("-c", "from prefect import flow"))
    rounds = [[work()[0] for work in works] for _ in range(9)]
    prefect, *times = map(statistics.median, zip(*rounds, strict=True))
    row("from prefect import flow", shown(prefect))
    for command, small, large in zip(commands, times[::2], times[1::2], strict=True):
        row(" ".join(command), shown(small), shown(large), f"{large / prefect:.2f}x")
