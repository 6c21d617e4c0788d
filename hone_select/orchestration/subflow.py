"""A selection as a Prefect flow run: a subflow of whatever flow calls it."""

import functools
import re
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx
from prefect import Flow
from prefect.client.schemas import State
from prefect.context import FlowRunContext
from prefect.settings import get_current_settings
from prefect.states import Completed, Failed

from hone_select.calls.retry import describe
from hone_select.errors import ConfigError, HoneSelectError, ServiceError
from hone_select.model.run import PrefectLink, Run
from hone_select.model.secrets import scrub
from hone_select.orchestration import server
from hone_select.orchestration.publish import publish
from hone_select.orchestration.retries import run_id_across_retries
from hone_select.orchestration.tasks import TaskRunner
from hone_select.result import Result
from hone_select.session import Session


@dataclass
class _Selection:
    session: Session
    parent_flow_run_id: str | None
    shares_content: bool
    has_started: bool = False
    run: Run | None = None
    error: HoneSelectError | None = None


# Flow parameters are sent to the server, so the task and the user's code go around them.
_CURRENT: ContextVar[_Selection] = ContextVar("hone_select_selection")


def _select(run_id: str, seed: int) -> State[Any]:
    """Gated best-of-N selection. The artifact says who won and why."""
    selection = _CURRENT.get()
    selection.has_started = True
    session = selection.session
    versions = {name: spec.version for name, spec in session.settings.scorers.items()}
    runner = TaskRunner(_link(selection), versions, session.location.results_folder)
    try:
        selection.run = session.execute(runner)
    except HoneSelectError as error:
        selection.error = error
        return Failed(message=str(error) if selection.shares_content else type(error).__name__)
    result = Result(selection.run)
    publish(result, shares_content=selection.shares_content)
    return Completed(message=f"{result.status}: `hone-select explain {run_id[:12]}` says why")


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


def _link(selection: _Selection) -> PrefectLink:
    flow_run_id, ui = _flow_run_id(), get_current_settings().ui_url
    url = scrub(f"{ui}/runs/flow-run/{flow_run_id}") if ui and server.has_ui() else None
    return PrefectLink(flow_run_id, selection.parent_flow_run_id, url)


def _flow_run_id() -> str | None:
    context = FlowRunContext.get()
    return str(context.flow_run.id) if context and context.flow_run else None


def run_as_subflow(session: Session) -> Result:
    shares_content = server.is_local() or not session.settings.local_only
    if not shares_content:
        _refuse_prefect_components(session)
    session.open(session.request.run_id or run_id_across_retries(session))
    selection = _Selection(session, _flow_run_id(), shares_content)
    warnings = []
    token = _CURRENT.set(selection)
    try:
        with server.prefect_server():
            state = _flow(session.settings.name)(session.run_id, session.seed, return_state=True)
        if selection.run is None and selection.error is None:
            state.result()
    except Exception as error:
        if selection.run is not None:
            warnings.append(f"Prefect was not told how the run ended: {describe(error)}")
        elif not selection.has_started and _is_unreachable(error):
            raise ServiceError(
                scrub(f"the Prefect server at {get_current_settings().api.url} does not answer: ")
                + "start it, unset PREFECT_API_URL, or run without Prefect"
            ) from None
        else:
            raise
    finally:
        _CURRENT.reset(token)
    if selection.run is None:
        raise selection.error or ServiceError(f"Prefect did not run the selection: {state.name}")
    return session.conclude(selection.run, warnings)


def _is_unreachable(error: BaseException) -> bool:
    return any(isinstance(cause, httpx.TransportError) for cause in (error, error.__cause__))


def _refuse_prefect_components(session: Session) -> None:
    for name, component in session.parts.components.items():
        if component.is_prefect:
            raise ConfigError(
                f"local_only=True, but {name!r} is a Prefect task or flow, whose parameters, "
                "errors or results would reach a server on another machine: pass its .fn instead"
            )
