"""`batch` and `serve`."""

import contextlib
import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hone_select.cli.output import (
    NO_WINNER,
    JsonOption,
    NoCutsOption,
    NoPrefectOption,
    StoreOption,
    TargetArgument,
    print_json,
    say,
)
from hone_select.cli.progress import show_progress
from hone_select.model.wording import clipped, printable

if TYPE_CHECKING:
    from hone_select.batch.summary import Summary
    from hone_select.orchestration.serving import Served

app = typer.Typer()
TasksArgument = Annotated[Path, typer.Argument(metavar="TASKS", help="A JSONL, JSON or CSV file.")]
CostOption = Annotated[float | None, typer.Option(help="Cap the whole batch's declared cost.")]
UsdOption = Annotated[float | None, typer.Option(help="Cap the whole batch's spend in dollars.")]
SecondsOption = Annotated[float | None, typer.Option(help="Cap the batch's time.")]
ConcurrencyOption = Annotated[
    int | None,
    typer.Option(help="Items at once: 4, or 1 if no component takes several calls at a time."),
]
BulkOption = Annotated[
    bool, typer.Option("--bulk", help="Run many items to a task, not each as a subflow.")
]


@app.command()
def batch(
    target: TargetArgument,
    tasks: TasksArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .jsonl or .csv file; required.")],
    seed: Annotated[int, typer.Option(help="Another seed gives other candidates.")] = 0,
    name: Annotated[str, typer.Option(help="Another name starts the batch afresh.")] = "",
    cost: CostOption = None,
    usd: UsdOption = None,
    seconds: SecondsOption = None,
    concurrency: ConcurrencyOption = None,
    bulk: BulkOption = False,
    shards: Annotated[
        int | None, typer.Option(help="Share the items between this many deployment runs.")
    ] = None,
    deployment: Annotated[
        str | None, typer.Option(metavar="FLOW/NAME", help="For shards: select-shard/shards.")
    ] = None,
    no_cuts: NoCutsOption = False,
    no_prefect: NoPrefectOption = False,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Select for each task in a file. Run it again to finish what is left.

    Exits 0 if every item has a winner, 1 if some have none, 2 on bad input.
    """
    from hone_select.batch.start import run_batch
    from hone_select.model.budget import Budget

    try:
        # What user code prints must not end up in the summary or its JSON.
        with contextlib.redirect_stdout(sys.stderr):
            summary = run_batch(
                target,
                tasks,
                out=out,
                seed=seed,
                name=name,
                store=store,
                budget=Budget(cost=cost, usd=usd, seconds=seconds),
                concurrency=concurrency,
                bulk=bulk,
                no_cuts=no_cuts,
                shards=shards,
                deployment=deployment,
                orchestrate=not no_prefect,
                progress=functools.partial(show_progress, "items"),
            )
    except KeyboardInterrupt:
        say("\nStopped. What was finished is kept: run the same command again to go on.")
        raise
    if as_json:
        print_json(summary.model_dump(mode="json"))
    else:
        print(printable(_as_text(summary)))
    if summary.winners < summary.items:
        raise typer.Exit(NO_WINNER)


def _as_text(summary: "Summary") -> str:
    from hone_select.report.phrases import spend_text

    lines = [summary.headline]
    for problem in summary.problems:
        run = f" (run {problem.run_id[:12]})" if problem.run_id else ""
        status = problem.status.replace("_", " ")
        lines.append(f"  {problem.place}, {status}{run}: {clipped(problem.reason, 200)}")
    spent = "Spent, with earlier tries" if summary.reused else "Spent"
    lines += [f"{spent}: {spend_text(summary.spent, {})}", f"Wrote {summary.out}"]
    return "\n".join(filter(None, [*lines, summary.url, summary.advice]))


@app.command()
def serve(
    target: TargetArgument,
    tasks: TasksArgument,
    cron: Annotated[str, typer.Option(help='When to run, such as "0 3 * * *"; required.')],
    timezone: Annotated[str, typer.Option(help="Of the schedule, such as Europe/Paris.")] = "UTC",
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Each batch adds its time and id to this name."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Without one, each batch has a new one.")] = None,
    name: Annotated[str | None, typer.Option(help="Of the deployment.")] = None,
    cost: CostOption = None,
    usd: UsdOption = None,
    seconds: SecondsOption = None,
    concurrency: ConcurrencyOption = None,
    bulk: BulkOption = False,
    no_cuts: NoCutsOption = False,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Run a new batch on a schedule, until stopped. Starts a Prefect server if none is set."""
    from hone_select.model.budget import Budget
    from hone_select.orchestration.serving import serve_batches

    stdout = sys.stdout

    def announce(served: "Served") -> None:
        with contextlib.redirect_stdout(stdout):
            if as_json:
                print_json(served._asdict())
            else:
                print(printable(_announcement(served)))
        stdout.flush()

    with contextlib.suppress(KeyboardInterrupt), contextlib.redirect_stdout(sys.stderr):
        serve_batches(
            target,
            tasks,
            cron=cron,
            timezone=timezone,
            name=name,
            out=out,
            seed=seed,
            store=store,
            budget=Budget(cost=cost, usd=usd, seconds=seconds),
            on_ready=announce,
            concurrency=concurrency,
            bulk=bulk,
            no_cuts=no_cuts,
        )


def _announcement(served: "Served") -> str:
    lines = [
        f"Serving {served.deployment} at {served.cron!r} ({served.timezone}). Ctrl-C pauses it.",
        f"Results: {served.out}",
        f"Store:   {served.store}",
        served.url and f"UI:      {served.url}",
    ]
    return "\n".join(filter(None, lines))
