"""A sheet as a page, with its plots."""

import math
from typing import NamedTuple

from hone_select.report.html.page import render
from hone_select.report.sheet import Plot, Sheet


class Axis(NamedTuple):
    ticks: list[float]
    start: float
    end: float
    """Where the first and last tick are drawn."""

    def at(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


def sheet_page(sheet: Sheet) -> str:
    return render("sheet.html", sheet=sheet, axes_of=_axes_of)


def _axes_of(plot: Plot) -> tuple[Axis, Axis]:
    ys = [y for _, share in plot.points for y in share if y is not None]
    ys += [] if plot.target_y is None else [plot.target_y]
    return Axis(_ticks([0, *(x for x, _ in plot.points)]), 46, 408), Axis(_ticks(ys), 200, 24)


def _ticks(values: list[float]) -> list[float]:
    """About five round numbers that span the values."""
    low, high = min(values), max(values)
    rough = (high - low) / 5 if high - low > 1e-9 else 0.1
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    first = math.floor(round(low / step, 6))
    last = max(math.ceil(round(high / step, 6)), first + 1)
    return [count * step for count in range(first, last + 1)]
