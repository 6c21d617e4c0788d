"""What all commands share: their common options, exit statuses and ways of printing."""

import json
import sys
from typing import Annotated, Any

import typer

from hone_select.model.secrets import scrub
from hone_select.model.wording import printable

NO_WINNER = 1
BAD_INPUT = 2

TargetArgument = Annotated[
    str, typer.Argument(metavar="TARGET", help="module:name, file.py:name, or a config file.")
]
RunArgument = Annotated[
    str,
    typer.Argument(metavar="RUN", help="An id, a unique prefix, 'last', or a Prefect flow-run id."),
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
