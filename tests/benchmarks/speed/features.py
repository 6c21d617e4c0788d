"""Every other feature through the library and the command line, at two sizes ten times apart."""

import itertools
import time
from pathlib import Path

from hone_select import load
from hone_select.analysis import audit, replay_all, tune
from hone_select.batch import run_batch
from hone_select.report.html import explanation_page
from hone_select.store.prune import prune
from tests.benchmarks.speed import cases
from tests.benchmarks.speed.workload import write_tasks
from tests.benchmarks.timing import medians, program, row, seconds, shown
from tests.postgres_server import running_postgres

SELECTIONS = [
    (cases.cached_rerun, 100),
    (cases.embedding_dedup, 1_000),
    (cases.four_files_of_megabytes, 20),
    (cases.tournament, 64),
    (cases.command_scorer, 16),
    (cases.racing, 100),
    (cases.first_above_never_met, 100),
    (cases.paid_calls, 100),
]


def target(case, size):
    Path("case.py").write_text(
        f"from {cases.__name__} import {case.__name__}\nselector = {case.__name__}({size})"
    )
    return "case.py"


def report(label, library_seconds, *command):
    whole, megabytes = program(*command)
    row(label, shown(library_seconds), shown(whole), f"{megabytes:.0f}")


def selection(case, size):
    selector, store = case(size), f"{case.__name__}-{size}.db"
    (took,) = medians([lambda: selector.run("task", store=store, orchestrate=False)], 3)
    command = ["run", target(case, size), "--task", "task", "--no-prefect", "--store", store]
    report(f"{case.__name__.replace('_', ' ')}, {size:,}", took, *command)


def one_large_run(n):
    store = f"one-{n}.db"
    cases.cascade(n).run("task", store=store, orchestrate=False)
    for label, work, options in (
        ("explain", lambda: load("last", store).explain(), []),
        ("HTML report", lambda: explanation_page(load("last", store)), ["--html", "report.html"]),
    ):
        report(f"{label}, N={n:,}", *medians([work], 3), "explain", "--store", store, *options)


def batch(label, count, store):
    selector, tasks = cases.cascade(16), write_tasks(count)
    options = {"out": "out.jsonl", "store": store, "bulk": True, "orchestrate": False}
    took = seconds(lambda: run_batch(selector, tasks, **options))
    other = store if "://" in store else f"other-{store}"
    command = ["batch", target(cases.cascade, 16), tasks, "--out", "out.jsonl", "--store", other]
    report(f"{label}, {count:,} runs", took, *command, "--bulk", "--no-prefect", "--name", "other")


def many_runs(count):
    store, selector = f"many-{count}.db", cases.cascade(16)
    batch("bulk batch into SQLite", count, store)
    replay = ["replay", "--selector", "bench", "--weight", "checksum=3"]
    for work, command in (
        (lambda: replay_all("bench", store=store, weights={"checksum": 3}), replay),
        (lambda: audit("bench", store=store), ["audit", "bench"]),
        (lambda: tune(selector, store=store), ["tune", target(cases.cascade, 16)]),
    ):
        report(f"{command[0]}, {count:,} runs", seconds(work), *command, "--store", store)
    took = seconds(lambda: prune(store, before_ns=time.time_ns()))
    report(
        f"prune, {count:,} runs", took, "prune", "--older-than", "0m", "--store", f"other-{store}"
    )


def main():
    row("in process", "library", "command", "its peak MB")
    for (case, size), factor in itertools.product(SELECTIONS, (1, 10)):
        selection(case, size * factor)
    for size in (1_000, 10_000):
        one_large_run(size)
    for size in (1_000, 10_000):
        many_runs(size)
    with running_postgres() as url:
        for count in (100, 1_000):
            batch("bulk batch into PostgreSQL", count, f"{url}/postgres")
