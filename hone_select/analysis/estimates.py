"""Rates and means with 95% intervals, counting each task once however often it was run."""

import math
from array import array

import numpy as np

from hone_select.analysis.simulation import Floats, Ints
from hone_select.model.record import Record

FEWEST_TASKS = 20
"""With fewer, an interval is too wide, or too unreliable, to act on."""
_Z = 1.96


class Estimate(Record):
    value: float
    low: float | None = None
    """None, like `high`, where there are too few runs."""
    high: float | None = None
    tasks: int

    def is_above(self, line: float) -> bool:
        return self.low is not None and self.low > line

    def is_below(self, line: float) -> bool:
        return self.high is not None and self.high < line


def ratio_of(task: Ints, top: Floats, bottom: Floats, *, is_share: bool = False) -> Estimate | None:
    """sum(top) / sum(bottom). What one task gave is one observation, not many independent ones."""
    whole = float(bottom.sum())
    if not whole > 0:
        return None
    value, tasks = float(top.sum()) / whole, int(np.count_nonzero(np.bincount(task)))
    if tasks < FEWEST_TASKS:
        return Estimate(value=value, tasks=tasks)
    residuals = np.bincount(task, top - value * bottom)
    variance = float(residuals @ residuals) / whole**2 * tasks / (tasks - 1)
    centre, reach = value, _Z * math.sqrt(variance)
    if is_share:
        # Wilson's interval, which has a width even at 0 and 1, for the sample that this is worth.
        spread = max(value * (1 - value), 0)
        size = min(spread / variance, whole) if variance > 1e-15 else tasks
        shrink = 1 + _Z**2 / size
        centre = (value + _Z**2 / (2 * size)) / shrink
        reach = _Z * math.sqrt(spread / size + (_Z / (2 * size)) ** 2) / shrink
    low, high = round(centre - reach, 9) + 0.0, round(centre + reach, 9)
    return Estimate(value=value, low=low, high=high, tasks=tasks)


class Tally:
    """The parts of a ratio, gathered run by run."""

    def __init__(self) -> None:
        self._parts = array("d")

    def add(self, task: int, top: float, bottom: float = 1) -> None:
        if bottom:
            self._parts.extend((task, top, bottom))

    def estimate(self, *, is_share: bool = True) -> Estimate | None:
        task, top, bottom = np.array(self._parts).reshape(-1, 3).T
        return ratio_of(task.astype(np.intp), top, bottom, is_share=is_share)


def ladder(most: int, *, every_up_to: int = 8) -> list[int]:
    """Counts from 1 to `most`: every small one, then ever wider steps."""
    counts = [1]
    while counts[-1] < most:
        step = 1 if counts[-1] < every_up_to else max(1, counts[-1] * 2 // every_up_to)
        counts.append(min(counts[-1] + step, most))
    return counts
