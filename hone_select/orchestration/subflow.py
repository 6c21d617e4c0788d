"""A selection as a Prefect flow run: a subflow of whatever flow calls it."""

import functools
import re
import signal
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NoReturn

import httpx
from prefect import Flow, get_client
from prefect.client.schemas import State
from prefect.exceptions import Abort, TerminationSignal
from prefect.states import Completed, Failed

from hone_select import tracing
from hone_select.assembly import Assembly
from hone_select.calls.retry import describe
from hone_select.errors import ConfigError, HoneSelectError, ServiceError
from hone_select.model.run import Run
from hone_select.model.secrets import scrub
from hone_select.orchestration import outage, server
from hone_select.orchestration.clients import shared_clients
from hone_select.orchestration.publish import outcome_line, publish
from hone_select.orchestration.retries import run_id_across_retries
from hone_select.orchestration.tasks import TaskRunner
from hone_select.result import Result
from hone_select.session import Session


@dataclass
class _Selection:
    session: Session
    parent_flow_run_id: str | None
    shares_content: bool
    on_start: Callable[[], None] = lambda: None
    has_started: bool = False
    run: Run | None = None
    error: BaseException | None = None
    warnings: list[str] = field(default_factory=list)
    server_is_gone: bool = False


# Flow parameters are sent to the server, so the task and the user's code go around them.
_CURRENT: ContextVar[_Selection] = ContextVar("hone_select_selection")


def _select(run_id: str, seed: int) -> State[Any]:
    """Gated best-of-N selection. The artifact says who won and why."""
    selection = _CURRENT.get()
    selection.has_started = True
    selection.on_start()
    session = selection.session
    runner = TaskRunner(
        server.current_link(selection.parent_flow_run_id),
        session,
        shares_content=selection.shares_content,
    )
    try:
        selection.run = session.execute(runner)
    except BaseException as error:
        if not outage.server_answers():
            selection.error = error
            _leave_untold(selection)
        if not isinstance(error, Exception):
            raise
        selection.error = error
        message = scrub(str(error)) if isinstance(error, HoneSelectError) else describe(error)
        return Failed(message=message if selection.shares_content else type(error).__name__)
    tracing.export(selection.run, runner.trace_spans)
    return _announce(selection, Result(selection.run))


def _announce(selection: _Selection, result: Result) -> State[Any]:
    completed: State[Any] = Completed(message=outcome_line(result))
    try:
        outage.patiently(lambda: publish(result, shares_content=selection.shares_content))
    except outage.ServerGoneError as error:
        selection.warnings.append(f"Prefect was not told how the run ended: {error}")
        flow_run_id = str(result.run.link.flow_run_id)
        outage.when_back(lambda: _tell_late(flow_run_id, completed))
        _leave_untold(selection)
    except httpx.HTTPStatusError as error:
        selection.warnings.append(f"Prefect refused the artifact: {error.response.status_code}")
    return completed


def _leave_untold(selection: _Selection) -> NoReturn:
    """Abort is the one way out of a flow on which Prefect makes no request."""
    selection.server_is_gone = True
    raise Abort


def _tell_late(flow_run_id: str, state: State[Any]) -> None:
    # Settings of its own get it a new client: the flow's has been closed.
    with get_client(httpx_settings={}, sync_client=True) as client:
        client.set_flow_run_state(flow_run_id, state)


@functools.lru_cache(maxsize=1024)
def _flow(selector: str) -> Flow[..., Any]:
    # A persisted subflow would hand a retried parent its old result, even for another task.
    return Flow(
        _select,
        name="select-" + re.sub(r"[/%&<>]", "-", selector),
        persist_result=False,
        validate_parameters=False,
        retries=0,
        log_prints=False,
    )


def run_as_subflow(session: Session) -> Result:
    shares_content = may_share_content(session.parts)
    session.open(session.request.run_id or run_id_across_retries(session))
    selection = _Selection(session, server.current_flow_run_id(), shares_content)
    token = _CURRENT.set(selection)
    try:
        with server.prefect_server(), shared_clients() as selection.on_start:
            _run_flow(selection)
    except Exception as error:
        if selection.run is not None:
            selection.warnings.append(f"Prefect was not told how the run ended: {describe(error)}")
        elif not selection.has_started and (gone := server.unreachable(error)):
            raise gone from None
        else:
            raise
    finally:
        _CURRENT.reset(token)
    if selection.run is None:
        assert selection.error is not None
        raise selection.error
    return session.conclude(selection.run, selection.warnings)


def _run_flow(selection: _Selection) -> None:
    session = selection.session
    try:
        state = _flow(session.settings.name)(session.run_id, session.seed, return_state=True)
    except Abort as refusal:
        if selection.server_is_gone:
            outage.drop_unsent()
            if isinstance(selection.error, TerminationSignal):
                signal.raise_signal(selection.error.signal)  # As Prefect would have.
        elif selection.run is not None:
            selection.warnings.append(f"Prefect had already ended the flow run: {refusal}")
        else:
            raise
        return
    if selection.run is None and selection.error is None:
        state.result()
        raise ServiceError(f"Prefect did not run the selection: {state.name}")


def may_share_content(parts: Assembly) -> bool:
    """Whether tasks and candidates may reach the server. Raises if they must not, but would."""
    if server.is_local() or not parts.settings.local_only:
        return True
    for name, component in parts.components.items():
        if component.is_prefect:
            raise ConfigError(
                f"local_only=True, but {name!r} is a Prefect task or flow, whose parameters, "
                "errors or results would reach a server on another machine: pass its .fn instead"
            )
    return False
