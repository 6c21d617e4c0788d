"""Which faults are worth another attempt, and how long to wait for it."""

import email.utils
import re
import time
from collections.abc import Callable
from typing import NamedTuple

import tenacity

from hone_select.errors import HoneSelectError, TransientError
from hone_select.model.evidence import Call
from hone_select.model.secrets import scrub

LONGEST_WAIT_SECONDS = 120
"""A service that asks for a longer wait is not asked again."""
_backoff = tenacity.wait_exponential(multiplier=0.25, max=10) + tenacity.wait_random(0, 0.1)
# The HTTP libraries and SDKs share no base class, but they do name their faults alike.
_TRANSIENT_CLASS = re.compile(r"Timeout|Connect|NetworkError|RemoteProtocolError|RateLimit")


class Outcome(NamedTuple):
    call: Call
    fault: TransientError | None = None


def describe(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:  # noqa: BLE001 - a user's own __str__
        text = ""
    if not isinstance(error, HoneSelectError):
        text = f"{type(error).__name__}: {text}" if text else type(error).__name__
    return scrub(text) or type(error).__name__


def status_of(error: BaseException) -> int | None:
    """The HTTP status that an SDK's or HTTP library's exception carries."""
    response = getattr(error, "response", None)
    places = ((error, "status_code"), (response, "status_code"), (error, "status"))
    found = (getattr(holder, name, None) for holder, name in places)
    return next((status for status in found if isinstance(status, int)), None)


def transient(error: BaseException) -> TransientError | None:
    """The fault as a TransientError; None for a plain bug."""
    if isinstance(error, TransientError):
        return error
    if (status := status_of(error)) is not None:
        may_pass = status in (408, 429) or status >= 500
    else:
        may_pass = any(_TRANSIENT_CLASS.search(kind.__name__) for kind in type(error).__mro__)
    return TransientError("", retry_after_seconds=_retry_after(error)) if may_pass else None


def _retry_after(error: BaseException) -> float | None:
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    values = {str(name).lower(): str(value).strip() for name, value in headers.items()}
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", values.get(name, "")):
            return float(values[name]) / per_second
    date = email.utils.parsedate_tz(values.get("retry-after", ""))
    return max(0, email.utils.mktime_tz(date) - time.time()) if date else None


def retried(
    first: Outcome,
    again: Callable[[], Outcome | None],
    *,
    retries: int,
    deadline: float,
    sleep: Callable[[float], None],
) -> Call:
    """Go on from a first attempt that failed. `again` returns None if it cannot be afforded."""
    outcomes = [first]
    unseen = [first]

    def attempt() -> TransientError | None:
        outcome = unseen.pop() if unseen else again()
        if outcome is None:
            return None
        outcomes.append(outcome)
        return outcome.fault

    def wait(state: tenacity.RetryCallState) -> float:
        asked = outcomes[-1].fault and outcomes[-1].fault.retry_after_seconds
        return asked if isinstance(asked, int | float) else _backoff(state)

    def stop(state: tenacity.RetryCallState) -> bool:
        longest = min(LONGEST_WAIT_SECONDS, deadline - time.monotonic())
        return state.attempt_number > retries or state.upcoming_sleep > longest

    tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda fault: fault is not None),
        wait=wait,
        stop=stop,
        sleep=sleep,
        retry_error_callback=lambda _state: None,
    )(attempt)
    return outcomes[-1].call
