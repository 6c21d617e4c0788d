"""`run` and `resume`."""

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hone_select.cli.explain import print_result
from hone_select.cli.output import (
    NO_WINNER,
    JsonOption,
    NoCutsOption,
    NoPrefectOption,
    RunArgument,
    StoreOption,
    TargetArgument,
    say,
    selector_of,
)
from hone_select.cli.progress import show_progress
from hone_select.errors import ConfigError, InputError, ServiceError

if TYPE_CHECKING:
    from hone_select.selector import Selector
    from hone_select.session import Request

app = typer.Typer()
TaskOption = Annotated[
    str | None, typer.Option(metavar="TEXT", help="The task: text, or a JSON object.")
]


@app.command()
def run(
    target: TargetArgument,
    task: TaskOption = None,
    from_run: Annotated[
        str | None,
        typer.Option("--from", metavar="RUN", help="Rescore this run's candidates, for its task."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives other candidates.")] = 0,
    save: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write the winner's data and files here.")
    ] = None,
    no_cuts: NoCutsOption = False,
    no_prefect: NoPrefectOption = False,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Select for one task. Exits 0 with a winner, 1 without, 2 on bad input."""
    from hone_select.result import load
    from hone_select.session import Request
    from hone_select.targets import anchored

    if task is None and from_run is None:
        raise ConfigError("give the task with --task TEXT, or an earlier run with --from RUN")
    if save is not None and save.exists() and not save.is_dir():
        raise ConfigError(f"--save {save}: that is a file; name a folder")
    selector = selector_of(target)
    given_task, candidates = None if task is None else _parse_task(task), None
    if from_run is not None:
        earlier = load(from_run, store)
        candidates = sorted(earlier.ranking, key=lambda entry: entry.index)
        if task is None:
            # The stored task has been through the hooks already.
            given_task, selector = earlier.task, selector.replace(before=(), input_schema=None)
    request = Request(
        given_task,
        candidates,
        seed,
        store,
        run_id=os.urandom(16).hex(),
        target=anchored(target),
        progress=show_progress,
    )
    _select(selector.without_cuts() if no_cuts else selector, request, no_prefect, as_json, save)


@app.command()
def resume(
    run: RunArgument,
    target: Annotated[
        str | None,
        typer.Option("--target", metavar="TARGET", help="The selector, if the run does not say."),
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The task again, if it held a secret.")
    ] = None,
    no_prefect: NoPrefectOption = False,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Complete an unfinished run, repeating no call that succeeded."""
    from hone_select.session import Request
    from hone_select.store.runs import find_run, read_runs

    found = find_run(run, store)
    (earlier,) = read_runs([found])
    store = found.database.location.with_password
    if target is None and earlier.setup.folder is not None:
        with contextlib.suppress(OSError):  # A worker's folder is gone.
            os.chdir(earlier.setup.folder)
    if (target := target or earlier.setup.target) is None:
        raise ConfigError(
            f"run {earlier.id[:12]} was not started from the command line: "
            "name its selector with --target file.py:name"
        )
    selector = selector_of(target)
    if not any(stage.keep_top for stage in earlier.setup.settings.stages):
        selector = selector.without_cuts()
    request = Request(
        task and _parse_task(task), store=store, run_id=earlier.id, progress=show_progress
    )
    _select(selector, selector.resumption(request), no_prefect, as_json, None)


def _parse_task(text: str) -> Any:
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return json.loads(text)
    except ValueError as error:
        if text.lstrip("[{ \n").startswith(('"', "'")):
            raise InputError(f"--task looks like JSON but is not valid: {error}") from None
        return text


def _select(
    selector: "Selector", request: "Request", no_prefect: bool, as_json: bool, save: Path | None
) -> None:
    try:
        # What user code prints must not end up in the report or its JSON.
        with contextlib.redirect_stdout(sys.stderr):
            result = selector.serve(request, orchestrate=not no_prefect)
    except (KeyboardInterrupt, ServiceError):
        if request.halt.is_set():
            say(f"\nStopped. To go on: hone-select resume {str(request.run_id)[:12]}")
        raise
    # First, since printing ends the program if a pipe's reader has gone.
    saved = result.winner.save(save) if result.winner and save else []
    print_result(result, as_json)
    for path in saved:
        say(f"Saved {path}")
    if result.winner is None:
        raise typer.Exit(NO_WINNER)
