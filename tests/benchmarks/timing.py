"""Clocks and tables for the benchmarks."""

import statistics
import subprocess
import sys
import time

_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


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
    """By way of a small process, since a child's peak memory starts out as its parent's."""
    command = [sys.executable, "-S", "-c", _MEASURE, sys.executable, *map(str, arguments)]
    return tuple(map(float, subprocess.check_output(command).split()))


def shown(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(*cells):
    print(f"{cells[0]:<52}" + "".join(f"{cell:>14}" for cell in cells[1:]))
