"""`explain` and `runs`: the store alone, without Prefect or the user's code."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from hone_select.cli.output import (
    HtmlOption,
    JsonOption,
    RunArgument,
    StoreOption,
    print_json,
    save_page,
    say,
)
from hone_select.errors import ConfigError

if TYPE_CHECKING:
    from hone_select.result import Result
    from hone_select.store.runs import RunSummary

app = typer.Typer()
_SECONDS_IN = {"m": 60, "h": 3600, "d": 86400, "w": 604800}


@app.command()
def explain(
    run: RunArgument = "last",
    candidate: Annotated[
        str | None, typer.Option(metavar="ID", help="Say why this one lost: its number or id.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Shorten no list.")] = False,
    html: HtmlOption = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Say who won a run, and why."""
    from hone_select.result import load
    from hone_select.store.runs import SeveralRunsError

    try:
        result = load(run, store)
    except SeveralRunsError as several:
        if not several.is_parent:
            raise
        say(f"This flow run made {len(several.found)} selections; explain one by its id.")
        _print_runs(several.found, as_json)
        return
    if html is not None:
        from hone_select.report.html import explanation_page

        save_page(html, explanation_page(result))
    if html is None or as_json:
        print_result(result, as_json, candidate=candidate, everything=everything)


def print_result(
    result: "Result", as_json: bool, *, candidate: str | None = None, everything: bool = False
) -> None:
    if as_json:
        from hone_select.report.explanation import explanation_of

        entries = None if candidate is None else [result.find(candidate)]
        print_json(explanation_of(result, entries).model_dump(mode="json"))
        return
    from hone_select.report.layout import show
    from hone_select.report.terminal import render, render_candidate

    if candidate is None:
        show(render(result, everything=everything))
    else:
        show(render_candidate(result, candidate))


@app.command()
def runs(
    selector: Annotated[str | None, typer.Option(metavar="NAME", help="Only its runs.")] = None,
    status: Annotated[
        str | None, typer.Option(help="selected, degraded, fallback, no_winner or unfinished.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="An age such as 12h or 7d, or a date.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="At most this many.")] = 20,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """List runs, newest first."""
    from hone_select.model.decision import Status
    from hone_select.model.record import suggest
    from hone_select.store.runs import list_runs

    if status is not None and status not in get_args(Status):
        raise ConfigError(f"--status {status}: {suggest(status, get_args(Status))}")
    since_ns = None if since is None else moment_ns("--since", since)
    _print_runs(
        list_runs(store, selector=selector, status=status, since_ns=since_ns, limit=limit), as_json
    )


def moment_ns(option: str, text: str) -> int:
    """An age, such as 7d, or an ISO date in local time."""
    try:
        if text[-1:] in _SECONDS_IN and float(text[:-1]) >= 0:
            return max(0, time.time_ns() - int(float(text[:-1]) * _SECONDS_IN[text[-1]] * 1e9))
        return max(0, min(int(datetime.fromisoformat(text).timestamp() * 1e9), 2**63 - 1))
    except (ValueError, OverflowError):
        raise ConfigError(
            f"{option} {text}: give an age such as 30m, 12h, 7d or 2w, or a date such as 2027-01-31"
        ) from None


def _print_runs(summaries: "Sequence[RunSummary]", as_json: bool) -> None:
    if as_json:
        fields = ("selector", "status", "headline", "seconds", "cost", "usd", "flow_run_id")
        print_json(
            [
                {
                    "run_id": s.id,
                    "started": datetime.fromtimestamp(s.started_ns / 1e9, UTC).isoformat(),
                }
                | {name: getattr(s, name) for name in fields}
                for s in summaries
            ]
        )
    elif summaries:
        from hone_select.report.layout import show
        from hone_select.report.listing import render_runs

        show(render_runs(summaries))
    else:
        say("No runs match.")
