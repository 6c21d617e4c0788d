"""Keeps Ctrl-C, SIGTERM and alarms from striking in the middle of our own bookkeeping.

Python raises a signal handler's exception wherever the main thread happens to be. There it can
leave a lock, a turn or a transaction held for ever, or be swallowed by a finalizer. So inside
`deferred` it is kept until user code runs, we wait for something, or the block ends.
"""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import FrameType
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
POLL_SECONDS = 0.02
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)  # Prefect's time-outs are alarms.
_INSISTS_AFTER_SECONDS = 2
"""A signal this long after one that still waits gets through. Sooner, it may be only an echo:
wrappers such as `timeout` send each signal twice."""


class _State(threading.local):
    """Handlers run in the main thread, so no other thread's ever changes."""

    is_deferring = False
    waiting: BaseException | None = None
    waiting_since = 0.0


_state = _State()


@dataclass(frozen=True)
class _Deferring:
    handler: Callable[[int, FrameType | None], object]

    def __call__(self, number: int, frame: FrameType | None) -> None:
        try:
            self.handler(number, frame)
        except BaseException as interrupt:
            if not _state.is_deferring:
                raise
            if _state.waiting is None:
                _state.waiting, _state.waiting_since = interrupt, time.monotonic()
            elif time.monotonic() - _state.waiting_since > _INSISTS_AFTER_SECONDS:
                _state.waiting = None
                raise


@contextmanager
def deferred() -> Iterator[None]:
    if _state.is_deferring or threading.current_thread() is not threading.main_thread():
        yield
        return
    ours: dict[signal.Signals, _Deferring] = {}
    try:
        _state.is_deferring = True
        for number in _SIGNALS:
            handler = signal.getsignal(number)
            if callable(handler) and not isinstance(handler, _Deferring):
                ours[number] = _Deferring(handler)
                with suppress(ValueError):  # An embedded interpreter may not handle signals.
                    signal.signal(number, ours[number])
        yield
    finally:
        try:
            for number in ours:
                now: object = signal.getsignal(number)
                if now is ours[number]:  # Else user code has set its own since.
                    signal.signal(number, ours[number].handler)
        finally:
            interrupt, _state.waiting, _state.is_deferring = _state.waiting, None, False
        if interrupt is not None:
            raise interrupt


def raise_if_interrupted() -> None:
    if (interrupt := _state.waiting) is not None:
        _state.waiting = None
        raise interrupt


def interruptibly(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """For code that is not ours and may take any time."""
    was_deferring = _state.is_deferring
    try:
        _state.is_deferring = False
        raise_if_interrupted()
        return work(*args, **kwargs)
    finally:
        _state.is_deferring = was_deferring


def wait_until(happens_within: Callable[[float], bool], seconds: float = math.inf) -> bool:
    """Whether it happened in time. `happens_within` blocks for at most the seconds it is given."""
    deadline = time.monotonic() + seconds
    with deferred():
        longest = POLL_SECONDS if _state.is_deferring else threading.TIMEOUT_MAX
        while not happens_within(max(0, min(longest, deadline - time.monotonic()))):
            raise_if_interrupted()
            if time.monotonic() >= deadline:
                return False
    return True
