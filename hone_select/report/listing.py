"""Runs as a terminal table, one to a line."""

from collections.abc import Sequence
from datetime import datetime

from rich.console import RenderableType

from hone_select.model.wording import clipped
from hone_select.report.layout import STATUS_STYLES, Cell, grid, plain, terminal_width
from hone_select.store.runs import RunSummary


def render_runs(summaries: Sequence[RunSummary]) -> RenderableType:
    rows: list[list[Cell]] = [
        [
            summary.id[:12],
            plain(datetime.fromtimestamp(summary.started_ns / 1e9).strftime("%b %d %H:%M"), "dim"),
            clipped(summary.selector, 20),
            plain(summary.status, STATUS_STYLES[summary.status]),
        ]
        for summary in summaries
    ]
    room = terminal_width() - sum(
        max(8, *map(len, column)) + 2 for column in zip(*rows, strict=True)
    )
    for row, summary in zip(rows, summaries, strict=True):
        row.append(clipped(summary.headline.replace("candidate ", "#", 1), max(room, 12)))
    return grid(rows, header=["run", "started", "selector", "status", "outcome"])
