"""The one call that runs a batch."""

import os

from hone_select.batch.items import Tasks
from hone_select.batch.plan import Plan
from hone_select.batch.summary import Summary
from hone_select.batch.work import Progress, Work, in_process, tallied
from hone_select.calls.runner import Runner
from hone_select.errors import ConfigError
from hone_select.model.budget import Budget
from hone_select.selector import Selector
from hone_select.store.location import StoreName


def run_batch(
    selector: Selector | str,
    tasks: Tasks,
    *,
    out: str | os.PathLike[str],
    seed: int = 0,
    name: str = "",
    store: StoreName = None,
    budget: Budget | None = None,
    concurrency: int | None = None,
    bulk: bool = False,
    no_cuts: bool = False,
    shards: int | None = None,
    deployment: str | None = None,
    orchestrate: bool = True,
    progress: Progress = lambda _ended, _items: None,
) -> Summary:
    """Select for each task, and write the results to `out`, a .jsonl or .csv file, in order.

    `selector` may be a target such as "file.py:name"; `tasks` is a file or a list of rows. The
    batch is a Prefect flow whose items are subflows or, with `bulk`, are run many to a task.
    With `shards`, that many runs of `deployment` share the items between workers.

    Calling it again finishes what is left and repeats no call that succeeded; another `name`
    or `seed` makes it a new batch. `budget` covers the batch, with what earlier calls spent.
    An item that fails is a line of the output. What raises is bad input, before anything is
    spent, and a fault that would fail every item, once the output is written.
    """
    if shards is not None and not orchestrate:
        raise ConfigError("shards are Prefect deployment runs: run with Prefect, or without shards")
    if shards is None and deployment is not None:
        raise ConfigError(f"the deployment {deployment!r} is for shards: say how many")
    plan = Plan(
        selector,
        tasks,
        out=out,
        store=store,
        budget=budget,
        name=name,
        seed=seed,
        concurrency=concurrency,
        bulk=bulk,
        no_cuts=no_cuts,
    )
    if not orchestrate:
        with tallied(plan) as tally:
            Work(plan, tally, progress).run(tally.left, in_process(plan, Runner()))
            return tally.summary()
    from hone_select.orchestration.batch_flow import run_as_flow, run_here
    from hone_select.orchestration.shards import Sharding

    run = run_here if shards is None else Sharding(plan, selector, tasks, shards, deployment).run
    return run_as_flow(plan, run, progress)
