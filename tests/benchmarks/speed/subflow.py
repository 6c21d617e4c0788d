"""The subflow against a task per call and an empty subflow, on Prefect's SQLite server."""

import statistics
import tempfile
import time
from pathlib import Path

import psutil
from prefect import flow, task, unmapped
from prefect.cache_policies import INPUTS, NO_CACHE
from prefect.settings import PREFECT_API_URL, temporary_settings

from hone_select.orchestration.server import BATCHING_SETTINGS
from tests.benchmarks.speed.workload import MEASURES, best_of_16, draft, is_filled
from tests.benchmarks.timing import row, seconds, shown
from tests.prefect_server import running_server

OUR_TASK_RUNS = 7
generate_one = task(draft, retries=2)
gate_one = task(is_filled, retries=2)


@task(retries=2, cache_policy=INPUTS)
def score_one(text, measure, version):
    return MEASURES[measure](text)


@flow
def task_per_call(topic, n):
    """Best-of-N as it is written by hand in Prefect."""
    texts = generate_one.map(unmapped(topic), range(n)).result()
    texts = [text for text, ok in zip(texts, gate_one.map(texts).result(), strict=True) if ok]
    columns = [score_one.map(texts, measure, "1") for measure in MEASURES]
    totals = map(sum, zip(*(column.result() for column in columns), strict=True))
    return max(zip(totals, texts, strict=True))[1]


@task(cache_policy=NO_CACHE)
def nothing():
    pass


@flow
def empty():
    for _ in range(OUR_TASK_RUNS):
        nothing()


def cpu_seconds(server):
    return time.process_time() + sum(server.cpu_times()[:2])


def wait_until_idle(server):
    """Task events are written well after the flow has returned."""
    quiet = 0
    while quiet < 3:
        before = cpu_seconds(server)
        time.sleep(0.5)
        quiet = quiet + 1 if cpu_seconds(server) - before < 0.04 else 0


def measure(server, works, repeats):
    """Median seconds on the clock, and of client and server CPU above idling, for each work."""
    samples = [[] for _ in works]
    wait_until_idle(server)
    before = cpu_seconds(server)
    idle_rate = 1 / seconds(lambda: time.sleep(10)) * (cpu_seconds(server) - before)
    for repeat in range(repeats):
        for own, work in zip(samples, works, strict=True):
            before, started = cpu_seconds(server), time.perf_counter()
            work(f"topic {repeat}")
            wall = time.perf_counter() - started
            wait_until_idle(server)
            idling = idle_rate * (time.perf_counter() - started)
            own.append((wall, cpu_seconds(server) - before - idling))
    return [[statistics.median(column) for column in zip(*own, strict=True)] for own in samples]


def on_an_idle_server(server):
    works = [best_of_16.run, lambda topic: task_per_call(topic, 16), lambda topic: empty()]
    for work in works:
        work("warm-up")
    ours, by_hand, floor = measure(server, works, 9)
    row("", "hone-select", "other", "ratio")
    row(
        "N=16, a task per call, wall",
        shown(ours[0]),
        shown(by_hand[0]),
        f"{by_hand[0] / ours[0]:.1f}x faster",
    )
    row(
        "N=16, a task per call, client + server CPU",
        shown(ours[1]),
        shown(by_hand[1]),
        f"{by_hand[1] / ours[1]:.1f}x less",
    )
    row(
        "N=16, an empty subflow of 7 tasks, wall",
        shown(ours[0]),
        shown(floor[0]),
        f"{ours[0] / floor[0]:.2f}x of it",
    )
    large = best_of_16.replace(n=256)
    ours, by_hand = measure(server, [large.run, lambda topic: task_per_call(topic, 256)], 3)
    row(
        "N=256, a task per call, wall",
        shown(ours[0]),
        shown(by_hand[0]),
        f"{by_hand[0] / ours[0]:.1f}x faster",
    )


def back_to_back(label):
    best_of_16.run("warm-up")
    times = [seconds(lambda topic=topic: best_of_16.run(topic)) for topic in range(30)]
    row(f"30 back to back, {label}: mean, worst", shown(statistics.mean(times)), shown(max(times)))


def main():
    for label, settings in (("default server", {}), ("batching server", BATCHING_SETTINGS)):
        with (
            tempfile.TemporaryDirectory() as home,
            running_server(Path(home), settings) as (url, process),
            temporary_settings({PREFECT_API_URL: url}),
        ):
            if not settings:
                flow(lambda: on_an_idle_server(psutil.Process(process.pid)), name="parent")()
            flow(lambda label=label: back_to_back(label), name="parent")()
