"""Building blocks for terminal output. All text goes through `plain`, so none of it is markup."""

import io
import shutil
from collections.abc import Iterable, Sequence

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from hone_select.model.wording import printable

Cell = str | Text
STATUS_STYLES = {
    "selected": "green",
    "degraded": "yellow",
    "fallback": "yellow",
    "no_winner": "red",
    "unfinished": "magenta",
}


def plain(text: Cell, style: str = "") -> Text:
    return text if isinstance(text, Text) else Text(printable(text), style)


def section(title: str, *body: RenderableType, note: str = "") -> RenderableType:
    heading = plain(title, "bold")
    if note:
        heading = Text.assemble(heading, "  ", plain(note, "dim"))
    return Group("", heading, *(Padding(part, (0, 0, 0, 2), expand=False) for part in body))


def grid(
    rows: Iterable[Sequence[Cell]], *, header: Sequence[str] = (), right: Iterable[int] = ()
) -> Table:
    """Columns without rules. `right` lists those that hold numbers."""
    cells = [[plain(cell) for cell in row] for row in rows]
    numeric = set(right)
    table = Table(
        box=None, show_header=bool(header), header_style="dim", padding=(0, 1), pad_edge=False
    )
    for column in range(max(map(len, [header, *cells]))):
        title = plain(header[column]) if header else ""
        table.add_column(title, justify="right" if column in numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*row)
    return table


def warnings_section(warnings: Sequence[str]) -> list[RenderableType]:
    rows: list[list[Cell]] = [[plain("!", "yellow"), text] for text in warnings]
    return [section("Warnings", grid(rows))] if rows else []


def bar(share: float, width: int = 20) -> Text:
    filled = max(round(share * width), share > 0)
    return Text("█" * filled, "cyan") + Text("·" * (width - filled), "dim")


def to_text(content: RenderableType, width: int = 80) -> str:
    """Without colour or trailing spaces."""
    output = io.StringIO()
    Console(file=output, width=width, color_system=None, force_jupyter=False).print(content)
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def terminal_width() -> int:
    """Lines much longer than this are hard to follow."""
    return min(shutil.get_terminal_size().columns, 110)


def show(content: RenderableType) -> None:
    """Print to standard output, in colour if that is a terminal."""
    console = Console()
    if console.is_terminal:
        console.print(content, width=terminal_width())
    else:
        print(to_text(content, terminal_width()))
