"""The flow to deploy: each of its runs is a new batch."""

import re
import sys
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.client.schemas import FlowRun, State
from prefect.context import FlowRunContext
from prefect.states import Failed

from hone_select.batch.plan import Plan
from hone_select.errors import HoneSelectError
from hone_select.model.budget import Budget
from hone_select.model.secrets import scrub
from hone_select.model.values import digest
from hone_select.model.wording import printable
from hone_select.orchestration import server
from hone_select.orchestration.batch_flow import BatchRun, run_here
from hone_select.orchestration.shards import Sharding
from hone_select.store.location import lasting_folder
from hone_select.targets import load_selector


@flow(name="select-scheduled-batch", persist_result=False, log_prints=False)
def scheduled_batch(
    target: str,
    tasks: str,
    out: str | None = None,
    seed: int | None = None,
    cost: float | None = None,
    usd: float | None = None,
    seconds: float | None = None,
    concurrency: int | None = None,
    bulk: bool = False,
    no_cuts: bool = False,
    shards: int | None = None,
    deployment: str | None = None,
) -> State[Any]:
    """Select for each task in a file. A new run is a new batch; a retry finishes what is left.

    Args:
        target: The selector, as file.py:name, module:name or a config file.
        tasks: A JSONL, JSON or CSV file.
        out: A .jsonl or .csv file. Each run adds its time and id to the name. A relative path
            is under hone-select/batches in Prefect's home.
        seed: Without one, each run has a new seed.
        cost: A cap on each batch's declared cost.
        usd: A cap on each batch's spend in US dollars.
        seconds: A cap on each batch's time.
        concurrency: How many items run at once.
        bulk: Run many items to a task, instead of each as a subflow.
        no_cuts: Score every candidate fully.
        shards: Share the items between this many deployment runs.
        deployment: The deployment that runs the shards.
    """
    context = FlowRunContext.get()
    assert context is not None and context.flow_run is not None
    firing, may_quote = context.flow_run, True
    try:
        selector = load_selector(target)
        may_quote = server.is_local() or not selector.settings.local_only
        plan = Plan(
            target,
            tasks,
            out=_own_file(output_pattern(out, selector.name), firing),
            budget=Budget(cost=cost, usd=usd, seconds=seconds),
            name=str(firing.id),
            seed=int(digest(str(firing.id))[:7], 16) if seed is None else seed,
            concurrency=concurrency,
            bulk=bulk,
            no_cuts=no_cuts,
        )
        run = run_here if shards is None else Sharding(plan, target, tasks, shards, deployment).run
        batch = BatchRun(plan, run)
    except HoneSelectError as error:
        _tell_console(f"error: {error}")
        withheld = f"{type(error).__name__}: the worker's own output says why"
        return Failed(message=scrub(str(error)) if may_quote else withheld)
    state = batch()
    summary = batch.summary
    _tell_console(
        f"{summary.headline}. Wrote {summary.out}" if summary else f"error: {batch.error}"
    )
    return state


def _tell_console(line: str) -> None:
    """A worker and `serve` both show this, and it never reaches the server."""
    print(printable(scrub(line)), file=sys.stderr)


def output_pattern(out: str | None, selector: str) -> Path:
    """Never relative to the working folder, which a worker deletes."""
    name = out or re.sub(r"[^\w-]+", "-", selector) + ".jsonl"
    return lasting_folder() / "batches" / Path(name).expanduser()


def _own_file(pattern: Path, firing: FlowRun) -> Path:
    due = firing.expected_start_time
    assert due is not None
    return pattern.with_stem(f"{pattern.stem}-{due:%Y%m%dT%H%M%SZ}-{firing.id.hex[-8:]}")
