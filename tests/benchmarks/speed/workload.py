"""Components that cost nothing, so that timing a selection times the engine."""

import zlib
from pathlib import Path

from hone_select import Selector, Stage


def draft(task, seed):
    return f"{task}: draft {seed}"


def is_filled(text):
    return bool(text.strip())


MEASURES = {
    "length": lambda text: min(len(text) / 100, 1.0),
    "variety": lambda text: len(set(text)) / len(text),
    "checksum": lambda text: zlib.crc32(text.encode()) % 1001 / 1000,
}


def write(task, variation):
    return draft(task, variation.seed)


def filled(candidate):
    return is_filled(candidate.data)


def length(candidate):
    return MEASURES["length"](candidate.data)


def variety(candidate):
    return MEASURES["variety"](candidate.data)


def checksum(candidate):
    return MEASURES["checksum"](candidate.data)


best_of_16 = Selector(
    "bench", generate=write, n=16, gates=[filled], stages=[Stage([length, variety, checksum])]
)


def write_tasks(count):
    path = Path(f"tasks-{count}.jsonl")
    path.write_text("".join(f'"topic {number}"\n' for number in range(count)))
    return path
