"""When each step and each call of a run took place."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from hone_select.model.evidence import Call
from hone_select.model.run import Run
from hone_select.model.settings import GIVEN

# Marks that no screen could tell apart are drawn once, however many calls there were.
_SLOTS = 250


class Mark(NamedTuple):
    kind: str
    """step, call, cached or failed."""
    start: float
    width: float
    """Both are shares of the whole run."""


class Lane(NamedTuple):
    name: str
    seconds: float
    """From its first start to its last end."""
    marks: list[Mark]


def lanes_of(run: Run) -> list[Lane]:
    """One for each step and each component, in the order that they began."""
    periods: dict[str, list[tuple[str, float, float]]] = defaultdict(list)
    for name, start, end in _steps(run):
        periods[name].append(("step", start, end))
    for call in run.calls:
        if call.component != GIVEN and (call.was_made or call.cached):
            end = call.at + (0 if call.cached else call.seconds)
            periods[call.component].append((_kind_of(call), call.at, end))
    whole = max([run.seconds, 1e-6, *(end for own in periods.values() for _, _, end in own)])
    lanes = []
    for name, own in sorted(periods.items(), key=lambda item: min(p[1] for p in item[1])):
        seconds = max(end for _, _, end in own) - min(start for _, start, _ in own)
        marks = (_mark(kind, start / whole, end / whole) for kind, start, end in own)
        lanes.append(Lane(name, seconds, list(dict.fromkeys(marks))))
    return lanes


def _kind_of(call: Call) -> str:
    return "cached" if call.cached else "call" if call.ok else "failed"


def _mark(kind: str, start: float, end: float) -> Mark:
    first = min(int(start * _SLOTS), _SLOTS - 1)
    return Mark(kind, first / _SLOTS, max(round(end * _SLOTS) - first, 1) / _SLOTS)


def _steps(run: Run) -> Iterator[tuple[str, float, float]]:
    """In seconds into the run: like the calls' clock, this one stands still until a resume."""
    root_id, zero_ns, reached = None, run.started_ns, 0.0
    for span in sorted(run.spans, key=lambda span: span.start_time_ns):
        if span.parent_span_id is None or span.name.startswith("call "):
            continue
        if root_id not in (None, span.parent_span_id):
            zero_ns = span.start_time_ns - int(reached * 1e9)
        root_id, end = span.parent_span_id, (span.end_time_ns - zero_ns) / 1e9
        reached = max(reached, end)
        yield span.name, max(span.start_time_ns - zero_ns, 0) / 1e9, end
