"""What all commands share: their common options, exit statuses and ways of printing."""

import contextlib
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hone_select.model.secrets import scrub
from hone_select.model.wording import printable

if TYPE_CHECKING:
    from hone_select.report.sheet import Sheet
    from hone_select.selector import Selector

NO_WINNER = 1
BAD_INPUT = 2

TargetArgument = Annotated[
    str, typer.Argument(metavar="TARGET", help="module:name, file.py:name, or a config file.")
]
RUN_HELP = "An id, a unique prefix, 'last', or a Prefect flow-run id."
RunArgument = Annotated[str, typer.Argument(metavar="RUN", help=RUN_HELP)]
HtmlOption = Annotated[
    Path | None, typer.Option("--html", metavar="FILE", help="Write one self-contained page.")
]
StoreOption = Annotated[
    str | None, typer.Option("--store", metavar="STORE", help="A path or a SQLAlchemy URL.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
NoPrefectOption = Annotated[bool, typer.Option("--no-prefect", help="Run in process.")]
NoCutsOption = Annotated[
    bool, typer.Option("--no-cuts", help="Score every candidate fully, as `tune` needs.")
]


def say(message: str) -> None:
    """To stderr, which leaves stdout to the result."""
    print(printable(scrub(message)), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_sheet(sheet: "Sheet") -> None:
    from hone_select.report.layout import show

    show(sheet.render())


def save_page(path: Path, html: str) -> None:
    from hone_select.report.html import write_page

    write_page(path, html)
    say(f"Wrote {path}")


def selector_of(target: str) -> "Selector":
    """Whatever importing it prints goes to stderr."""
    from hone_select.targets import load_selector

    with contextlib.redirect_stdout(sys.stderr):
        return load_selector(target)
