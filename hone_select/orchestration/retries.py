"""Gives a selection the same run id in every attempt of the flow or task that calls it."""

import threading
from collections import OrderedDict

from prefect import get_client
from prefect.client.schemas import FlowRun
from prefect.context import FlowRunContext, TaskRunContext

from hone_select.errors import InputError
from hone_select.model.values import digest
from hone_select.session import Session, encode_task

Attempt = tuple[tuple[str, int], ...]
"""The id and run count of each enclosing run, outermost first."""

_MOST_REMEMBERED = 100_000
_claims: OrderedDict[str, list[Attempt]] = OrderedDict()
_lock = threading.Lock()


def run_id_across_retries(session: Session) -> str | None:
    """None outside a flow or task. The same request made twice in one attempt is two runs."""
    if not (attempt := _current_attempt()):
        return None
    try:
        _, task_id, _ = encode_task(session.request.task)
    except InputError:  # Only the `before` hooks make it recordable, so it cannot be recognised.
        return None
    given = [draft["id"] for draft in session.given or ()]
    request = digest([attempt[0][0], session.parts.fingerprint, task_id, session.seed, given])
    with _lock:
        claims = _claims.setdefault(request, [])
        _claims.move_to_end(request)
        if len(_claims) > _MOST_REMEMBERED:
            _claims.popitem(last=False)
        free = (place for place, holder in enumerate(claims) if _supersedes(attempt, holder))
        place = next(free, len(claims))
        claims[place : place + 1] = [attempt]
    return digest([request, place])[:32]


def _supersedes(attempt: Attempt, earlier: Attempt) -> bool:
    for (run, count), (earlier_run, earlier_count) in zip(attempt, earlier, strict=False):
        if (run, count) != (earlier_run, earlier_count):
            return run == earlier_run and count > earlier_count
    return False


def _current_attempt() -> Attempt:
    runs: list[tuple[str, int]] = []
    flow, task = FlowRunContext.get(), TaskRunContext.get()
    flow_run: FlowRun | None = flow.flow_run if flow else None
    if task and (flow_run is None or task.task_run.flow_run_id == flow_run.id):
        runs.append((str(task.task_run.id), task.task_run.run_count))
    while flow_run:
        runs.append((str(flow_run.id), flow_run.run_count))
        # A retried flow makes its subflows anew, so only the outermost id lasts.
        if flow_run.parent_task_run_id is None:
            break
        client = get_client(sync_client=True)
        parent_id = client.read_task_run(flow_run.parent_task_run_id).flow_run_id
        flow_run = client.read_flow_run(parent_id) if parent_id else None
    return tuple(reversed(runs))
