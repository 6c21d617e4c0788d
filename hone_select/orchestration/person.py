"""Pauses a selection's flow run to put a tie to a person in the Prefect UI.

Prefect's `pause_flow_run` will not do: its time-out fails the run, and nothing can interrupt it.
"""

import math
import time
import uuid
from collections.abc import Callable, Sequence
from string import ascii_uppercase
from typing import Any, Literal

import httpx
from prefect import get_run_logger
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import State
from prefect.context import FlowRunContext
from prefect.input import Keyset, RunInput, keyset_from_paused_state
from prefect.states import Paused, Running
from pydantic import Field, ValidationError, create_model

from hone_select.calls.runner import NoAnswerError
from hone_select.model.candidate import Candidate
from hone_select.model.values import Json
from hone_select.orchestration import outage
from hone_select.report.markdown import question

_POLL_SECONDS = 1
# The server fails a run whose pause expires. That should befall only one whose process has died.
_GRACE_SECONDS = 600


def ask(
    task: Json, candidates: Sequence[Candidate], seconds: float, sleep: Callable[[float], None]
) -> int:
    """The position of the chosen one, or NoAnswerError. Either way the flow run runs again."""
    if seconds <= 0:
        raise NoAnswerError("no time was left to ask")
    context = FlowRunContext.get()
    assert context is not None and context.flow_run is not None
    client, run_id = context.client, context.flow_run.id
    assert isinstance(client, SyncPrefectClient)
    by_label = dict(zip(_labels(len(candidates)), candidates, strict=True))
    form = _form(list(by_label)).with_initial_data(description=question(task, by_label))
    give_up = time.monotonic() + seconds
    get_run_logger().info("Waiting up to %g s for a person: resume this run to choose.", seconds)
    try:
        keyset = outage.patiently(lambda: _pause(client, run_id, form, seconds))
        while outage.patiently(lambda: _is_paused(client, run_id)):
            if (left := give_up - time.monotonic()) > 0:
                sleep(min(left, _POLL_SECONDS))
                continue
            outage.patiently(lambda: client.set_flow_run_state(run_id, Running()))
            break
        answer: Any = outage.patiently(lambda: form.load(keyset, _sync=True))  # type: ignore[call-arg]
    except ValidationError:
        waited = time.monotonic() >= give_up
        cause = f"nobody answered in {seconds:g} s" if waited else "the pause ended with no choice"
        raise NoAnswerError(cause) from None
    except (outage.ServerGoneError, httpx.HTTPError):
        raise NoAnswerError("the Prefect server did not take the question") from None
    return list(by_label).index(answer.winner)


def _labels(count: int) -> list[str]:
    """Not the candidates' numbers: the person is as blind as a judge."""
    return [ascii_uppercase[place % 26] * (place // 26 + 1) for place in range(count)]


def _form(labels: list[str]) -> type[RunInput]:
    choice: Any = Literal[tuple(labels)]
    field = Field(title="Winner", description="The candidate to keep.")
    return create_model("Tie", __base__=RunInput, winner=(choice, field))


def _pause(
    client: SyncPrefectClient, run_id: uuid.UUID, form: type[RunInput], seconds: float
) -> Keyset:
    expiry = math.ceil(min(seconds, 1e9)) + _GRACE_SECONDS
    paused: State[Any] = Paused(timeout_seconds=expiry, pause_key=uuid.uuid4().hex)
    keyset = keyset_from_paused_state(paused)
    paused.state_details.run_input_keyset = {str(part): key for part, key in keyset.items()}
    client.set_flow_run_state(run_id, paused)
    form.save(keyset, _sync=True)  # type: ignore[call-arg]
    return keyset


def _is_paused(client: SyncPrefectClient, run_id: uuid.UUID) -> bool:
    state = client.read_flow_run(run_id).state
    return state is not None and state.is_paused()
