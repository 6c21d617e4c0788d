"""Each stage and each scorer as a Prefect task, joined into one graph."""

import contextvars
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from opentelemetry import trace
from prefect import Task, get_run_logger
from prefect.cache_policies import NO_CACHE, CacheKeyFnPolicy
from prefect.client.schemas import State
from prefect.context import TaskRunContext
from prefect.states import Failed
from prefect.transactions import get_transaction
from prefect.utilities.annotations import opaque

from hone_select.calls.runner import NoAnswerError
from hone_select.errors import HoneSelectError
from hone_select.model.candidate import Candidate
from hone_select.model.run import PrefectLink
from hone_select.model.values import readable
from hone_select.orchestration import person
from hone_select.orchestration.runner import PrefectRunner
from hone_select.session import Session

T = TypeVar("T")
STAGE_RETRIES = 2
_REFUSED = "Refused"


class _Step:
    """A task's only argument. With slots and no dataclass, Prefect does not look inside."""

    __slots__ = ("error", "key", "trace_span", "work")

    def __init__(self, work: Callable[[], tuple[str | None, str]], key: str | None = None) -> None:
        self.work, self.key = work, key
        self.error: Exception | None = None
        self.trace_span: trace.Span | None = None


def _run_step(step: _Step) -> str | State[Any] | None:
    step.error, step.trace_span = None, trace.get_current_span()
    try:
        to_cache, line = step.work()
    except Exception as error:  # noqa: BLE001 - raised again by whoever ran the task
        # Prefect would send its text, which may quote a candidate, so only its type goes.
        step.error = error
        message = f"{type(error).__name__}: see the selection's run"
        if isinstance(error, HoneSelectError):
            return Failed(name=_REFUSED, message=message)
    if step.error is not None:
        raise RuntimeError(message)
    get_run_logger().info("%s", line)
    if to_cache is None and (transaction := get_transaction()):
        transaction.write_on_commit = False
    return to_cache


def _is_stage_fault(_task: object, _run: object, state: State[Any]) -> bool:
    return _REFUSED not in (state.name, getattr(state.data, "name", None))


def _key_of(_context: TaskRunContext, arguments: dict[str, Any]) -> str | None:
    key: str | None = arguments["step"].key
    return key


@functools.lru_cache(maxsize=1024)
def _task(name: str, version: str | None = None, results: Path | None = None) -> Task[..., Any]:
    """With `results`, the task is cached there: beside the store, never on a remote block."""
    caching: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}
    if results is not None:
        caching = {
            "cache_policy": CacheKeyFnPolicy(cache_key_fn=_key_of),
            "persist_result": True,
            "result_storage": results,
            "result_serializer": "json",
        }
    return Task(
        _run_step,
        name=name,
        version=version,
        task_run_name=name.replace("{", "{{").replace("}", "}}"),
        retries=STAGE_RETRIES,
        retry_delay_seconds=0,
        retry_condition_fn=_is_stage_fault,
        log_prints=False,
        **caching,
    )


class TaskRunner(PrefectRunner):
    """Made inside the selection's flow run."""

    def __init__(self, link: PrefectLink, session: Session, *, shares_content: bool) -> None:
        self.link, self._session, self._shares_content = link, session, shares_content
        self.trace_spans: dict[str, trace.Span] = {}
        """The OpenTelemetry span of each task run, by its id."""
        self._flow_context = contextvars.copy_context()
        self._last_stage: list[State[Any]] = []
        self._scorings: dict[str, State[Any]] = {}

    def stage(self, name: str, work: Callable[[], T], describe: Callable[[T], str]) -> T:
        values: list[T] = []

        def run() -> tuple[None, str]:
            values.append(work())
            return None, f"{name}: {describe(values[-1])}"

        upstream = list(self._scorings.values()) or self._last_stage
        state, _ = self._run(_task(name), _Step(run), upstream)
        self._last_stage, self._scorings = [state], {}
        return values[-1]

    def scoring(
        self,
        scorer: str,
        name: str,
        key: Callable[[], str | None],
        work: Callable[[], tuple[str | None, str]],
        span_attributes: dict[str, Any],
    ) -> str | None:
        step = _Step(work, key())
        results = self._session.location.results_folder if step.key else None
        task = _task(name, self._session.settings.scorers[scorer].version, results)
        upstream = [self._scorings[scorer]] if scorer in self._scorings else self._last_stage
        state, answers = self._run(task, step, upstream)
        if state.name == "Cached":
            get_run_logger().info("%s: cached", name)
        self._scorings[scorer] = state
        span_attributes |= self._attributes(state.state_details.task_run_id)
        return answers

    def _run(
        self, task: Task[..., Any], step: _Step, upstream: list[State[Any]]
    ) -> tuple[State[Any], str | None]:
        # Without opaque, Prefect searches every field of each state for further states.
        links: list[Any] = [opaque(state) for state in upstream]
        state: State[Any] = task(step, wait_for=links, return_state=True)
        if step.error is not None:
            raise step.error
        if step.trace_span is not None:
            self.trace_spans[str(state.state_details.task_run_id)] = step.trace_span
            if state.is_completed():
                return state, None  # It ran here, so its answers are known already.
        return state, state.result(_sync=True)  # type: ignore[call-overload]

    def ask_person(self, candidates: Sequence[Candidate], timeout_seconds: float) -> int:
        if self.link.url is None:
            raise NoAnswerError("the temporary Prefect server has no UI to ask in")
        if not self._shares_content:
            raise NoAnswerError("local_only keeps candidates from a server on another machine")
        task, sleep = readable(self._session.setup.task), self._session.request.halt.sleep
        return person.ask(task, candidates, timeout_seconds, sleep)

    def span_attributes(self) -> dict[str, Any]:
        task = TaskRunContext.get()
        return self._attributes(task and task.task_run.id)

    def _attributes(self, task_run_id: object) -> dict[str, Any]:
        return {
            "prefect.flow_run.id": self.link.flow_run_id,
            "prefect.task_run.id": str(task_run_id),
        }

    def context_for_user_code(self) -> contextvars.Context:
        """Inside the running task, but outside its transaction and its persistence.

        Otherwise a user's own task would inherit caching and give one value for every sample,
        and its failure, though caught, would keep the scoring task from being cached.
        """
        context, task = self._flow_context.copy(), TaskRunContext.get()
        if task is not None:
            context.run(task.model_copy(update={"persist_result": False}).__enter__)
        return context
