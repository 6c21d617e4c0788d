"""A batch as a Prefect flow run."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from prefect import Flow, Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State
from prefect.states import Completed, Failed

from hone_select.batch.plan import Plan
from hone_select.batch.summary import Summary
from hone_select.batch.tally import Tally
from hone_select.batch.work import Progress, Work, in_process, tallied
from hone_select.errors import HoneSelectError, ServiceError
from hone_select.model.run import PrefectLink
from hone_select.orchestration import server
from hone_select.orchestration.batch_artifacts import ProgressArtifact, publish_summary
from hone_select.orchestration.runner import PrefectRunner
from hone_select.orchestration.subflow import may_share_content

ITEMS_PER_TASK = 500
RunItems = Callable[[Plan, Tally, Progress], None]


def run_here(plan: Plan, tally: Tally, progress: Progress) -> None:
    """In this process, under the flow run that is running."""
    work, left = Work(plan, tally, progress), tally.left
    if not plan.options.bulk:
        work.run(left, lambda request: plan.selector.serve(request, orchestrate=True))
        return
    runner, batch = PrefectRunner(), server.current_link()
    runner.link = PrefectLink(None, batch.flow_run_id, batch.url)
    select = in_process(plan, runner)
    for start in range(0, len(left), ITEMS_PER_TASK):
        if tally.budget_stop is None:
            chunk = left[start : start + ITEMS_PER_TASK]
            name = f"items {chunk[0] + 1:,} to {chunk[-1] + 1:,}"
            _as_task(name, lambda chunk=chunk: work.run(chunk, select))  # type: ignore[misc]


def _as_task(name: str, work: Callable[[], None]) -> None:
    errors: list[HoneSelectError] = []

    def select_items() -> State[Any] | None:
        try:
            work()
        except HoneSelectError as error:
            # Raised here, its text would reach the server whether or not it may.
            errors.append(error)
            return Failed(message=type(error).__name__)
        return None

    task = Task(
        select_items,
        task_run_name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=0,
        log_prints=False,
    )
    state = task(return_state=True)
    if errors:
        raise errors[0]
    state.result()


@dataclass
class BatchRun:
    """The body of a batch's flow run, and what came of it."""

    plan: Plan
    run_items: RunItems
    progress: Progress | None = None
    summary: Summary | None = None
    error: HoneSelectError | None = None

    def __post_init__(self) -> None:
        self._shares_content = may_share_content(self.plan.selector.parts)

    def __call__(self) -> State[Any]:
        try:
            with tallied(self.plan) as tally:
                with ProgressArtifact(self.progress) as progress:
                    self.run_items(self.plan, tally, progress)
                summary = tally.summary().model_copy(update={"url": server.current_link().url})
        except HoneSelectError as error:
            self.error = error
            return Failed(message=str(error) if self._shares_content else type(error).__name__)
        self.summary = summary
        publish_summary(summary, shares_content=self._shares_content)
        if summary.left and not summary.winners:
            return Failed(message=summary.headline)
        return Completed(name="Incomplete" if summary.left else None, message=summary.headline)


# Flow parameters are sent to the server, so the tasks and the user's code go around them.
_CURRENT: ContextVar[BatchRun] = ContextVar("hone_select_batch")


def _batch(selector: str, items: int, seed: int) -> State[Any]:
    """A batch of selections. The artifacts show its progress and how it ended."""
    return _CURRENT.get()()


_flow = Flow(_batch, name="select-batch", persist_result=False, retries=0, log_prints=False)


def run_as_flow(plan: Plan, run_items: RunItems, progress: Progress) -> Summary:
    run = BatchRun(plan, run_items, progress)
    token = _CURRENT.set(run)
    try:
        with server.prefect_server():
            state = _flow(plan.selector.name, len(plan.items), plan.options.seed, return_state=True)
        if run.summary is None and run.error is None:
            state.result()
    except Exception as error:  # noqa: BLE001 - raised again, unless the results are safe
        # Once the results are written, a server that went away must not cost the caller them.
        if run.summary is None:
            raise run.error or server.unreachable(error) or error from None
    finally:
        _CURRENT.reset(token)
    if run.summary is None:
        raise run.error or ServiceError(f"Prefect did not run the batch: {state.name}")
    return run.summary
