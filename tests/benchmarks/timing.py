"""Clocks and tables for the benchmarks."""

import os
import statistics
import subprocess
import sys
import time


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(works, repeats):
    """Of each work, after a warm-up. They take turns, so that drift affects all alike."""
    rounds = [[seconds(work) for work in works] for _ in range(repeats + 1)]
    return [statistics.median(column) for column in zip(*rounds[1:], strict=True)]


def program(*arguments):
    """Seconds and peak megabytes of `hone-select` as a whole process."""
    return process("-m", "hone_select", *arguments)


def process(*arguments):
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def shown(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(*cells):
    print(f"{cells[0]:<52}" + "".join(f"{cell:>14}" for cell in cells[1:]))
