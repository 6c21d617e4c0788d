"""A cheap scorer, a cut and the judge, against judging everyone, all under a Prefect flow."""

import json
import tempfile
from pathlib import Path

from prefect import flow

from hone_select.batch import run_batch
from hone_select.orchestration.server import prefect_server
from tests.benchmarks.quality.recordings import LOTS, Recording, mean
from tests.benchmarks.timing import row

CASCADES = [
    ("code", "consensus", 5),
    ("stories", "beluga_13b", 3),
    ("stories", "length", 3),
    ("image_edits", "lpips", 4),
    ("text_to_image", "clip", 2),
    ("answers", "small", 2),
]


def in_a_batch(recording, selector, lots, *, bulk):
    """The mean truth of the winners, and the judge's calls for one selection."""
    tasks = [(task, lot) for task in recording.tasks for lot in range(lots)]
    rows = [{"task": f"{task['id']} {lot}", "candidates": task["names"]} for task, lot in tasks]
    recording.calls.clear()
    run_batch(selector, rows, out="winners.jsonl", bulk=bulk, store=tempfile.mkdtemp(dir="."))
    winners = [
        json.loads(line)["winner"] for line in Path("winners.jsonl").read_bytes().splitlines()
    ]
    pairs = zip(tasks, winners, strict=True)
    quality = mean([recording.quality(task, won and won["data"]) for (task, _), won in pairs])
    return f"{quality:.3f}", f"{recording.calls[recording.judge] / len(rows):.1f}"


@flow
def recorded_pools():
    row("", "random", "judge all", "calls", "cascade", "calls")
    for name, cheap, keep_top in CASCADES:
        recording = Recording(name)
        row(
            f"{name}: {cheap}, keep {keep_top}, {recording.judge}",
            f"{mean(map(recording.random_pick, recording.tasks)):.3f}",
            *in_a_batch(recording, recording.selector(), LOTS, bulk=True),
            *in_a_batch(recording, recording.selector([cheap], keep_top), LOTS, bulk=True),
        )
    name, cheap, keep_top = CASCADES[0]
    recording = Recording(name)
    subflows = in_a_batch(recording, recording.selector([cheap], keep_top), 1, bulk=False)
    row(f"{name} again, one lot, each selection a subflow", "", "", "", *subflows)


def main():
    with prefect_server():
        recorded_pools()
