"""`init`: a small working selector to start from."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from hone_select.cli.output import JsonOption, print_json
from hone_select.errors import InputError

app = typer.Typer()
_STARTER = Path(__file__).with_name("starter")


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="Where to write.")] = Path(),
    as_json: JsonOption = False,
) -> None:
    """Write a small working selector and a task file."""
    selector, tasks = paths = [folder / "selector.py", folder / "tasks.jsonl"]
    if taken := [str(path) for path in paths if path.exists()]:
        raise InputError(f"{taken[0]} exists already: name another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in paths:
            path.write_bytes((_STARTER / f"{path.name}.txt").read_bytes())
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    if as_json:
        print_json({"files": [str(path) for path in paths]})
        return
    target = shlex.quote(f"{selector}:taglines")
    print(
        f"Wrote {selector} and {tasks}. Try:\n\n"
        f'  hone-select run {target} --task "a folding bike"\n'
        f"  hone-select batch {target} {shlex.quote(str(tasks))} --out winners.jsonl\n\n"
        "Add --no-prefect to run in process, which starts at once."
    )
