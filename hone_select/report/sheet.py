"""A report made of tables and plots, such as an audit, and its form in a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from rich.console import Group, RenderableType

from hone_select.report.layout import Cell, bar, grid, plain, section, to_text, warnings_section


class Share(NamedTuple):
    """A cell that is drawn as a bar. A page also draws its interval."""

    value: float
    low: float | None = None
    high: float | None = None


class Plot(NamedTuple):
    """Only a page draws it, so its numbers must be in a table too."""

    x_label: str
    y_label: str
    points: Sequence[tuple[float, Share]]
    marked_x: float | None = None
    target_y: float | None = None


@dataclass(frozen=True)
class Section:
    title: str
    rows: Sequence[Sequence[str | Share]] = ()
    _: KW_ONLY
    note: str = ""
    header: Sequence[str] = ()
    right: Sequence[int] = ()
    """The columns that hold numbers."""
    lines: Sequence[str] = ()
    code: str = ""
    """To be pasted, so it is never wrapped."""
    plot: Plot | None = None


@dataclass(frozen=True)
class Sheet:
    headline: str
    byline: Sequence[str]
    sections: Sequence[Section]
    _: KW_ONLY
    warnings: Sequence[str] = ()

    def render(self) -> RenderableType:
        return Group(
            plain(self.headline, "bold"),
            plain(" · ".join(self.byline), "dim"),
            *(section(part.title, *_body(part), note=part.note) for part in self.sections),
            *warnings_section(self.warnings),
        )

    def as_text(self) -> str:
        return to_text(self.render())


def _body(part: Section) -> Iterator[RenderableType]:
    if part.rows:
        yield grid(([*map(_cell, row)] for row in part.rows), header=part.header, right=part.right)
    if part.code:
        yield plain(part.code)
    for line in part.lines:
        yield plain(line, "dim" if part.rows or part.code else "")


def _cell(cell: str | Share) -> Cell:
    return cell if isinstance(cell, str) else bar(min(max(cell.value, 0), 1), 12)
