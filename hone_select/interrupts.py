"""Keeps Ctrl-C, SIGTERM and alarms from striking in the middle of our own bookkeeping.

Python raises a signal handler's exception wherever the main thread happens to be. There it can
leave a lock, a turn or a transaction held for ever, or be swallowed. So inside `deferred` it is
raised only where user code runs or we wait, and again at each such place until the block ends.
"""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
POLL_SECONDS = 0.02
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)  # Prefect's time-outs are alarms.
_INSISTS_AFTER_SECONDS = 2
"""A signal this long after one that has not ended the block gets through anywhere. Sooner, it may
be only an echo: wrappers such as `timeout` send each signal twice."""


class _Wrapper:
    """Stands in for one signal's handler, and keeps the first exception that it raises."""

    def __init__(self, number: int, handler: Callable[[int, FrameType | None], Any]) -> None:
        self._number, self._handler = number, handler
        self.interrupt: BaseException | None = None
        self._since = math.inf

    def __call__(self, number: int, frame: FrameType | None) -> None:
        try:
            self._handler(number, frame)
        except BaseException as interrupt:
            is_users_alarm = number == signal.SIGALRM and not _state.is_deferring
            if is_users_alarm or self not in _state.wrappers:
                raise
            if self.interrupt is None:
                self.interrupt, self._since = interrupt, time.monotonic()
            if not _state.is_deferring or time.monotonic() - self._since > _INSISTS_AFTER_SECONDS:
                raise

    def install(self) -> None:
        with suppress(ValueError):  # An embedded interpreter may not handle signals.
            signal.signal(self._number, self)
            self._tell_prefect(self)

    def remove(self) -> None:
        current: object = signal.getsignal(self._number)
        if current is self:  # Else user code has set its own since.
            signal.signal(self._number, self._handler)
        self._tell_prefect(self._handler)

    def _tell_prefect(self, installed: object) -> None:
        """Prefect takes a Cancel for a crash unless it finds its own handler installed."""
        if getattr(self._handler, "__name__", None) == "_prefect_sigterm_handler":
            self._handler.__globals__[self._handler.__name__] = installed


class _State(threading.local):
    """Handlers run in the main thread, so no other thread's ever changes."""

    is_deferring = False
    wrappers: tuple[_Wrapper, ...] = ()


_state = _State()


@contextmanager
def deferred() -> Iterator[None]:
    if _state.is_deferring or threading.current_thread() is not threading.main_thread():
        yield
        return
    outer = _state.wrappers
    handlers = {number: signal.getsignal(number) for number in _SIGNALS}
    own = [_Wrapper(n, one) for n, one in handlers.items() if callable(one) and one not in outer]
    wrappers = (*outer, *own)
    try:
        _state.is_deferring, _state.wrappers = True, wrappers
        for wrapper in own:
            wrapper.install()
        yield
    finally:
        try:
            for wrapper in reversed(own):
                wrapper.remove()
        finally:
            _state.is_deferring, _state.wrappers = False, outer
        _raise_first(wrappers)


def raise_if_interrupted() -> None:
    _raise_first(_state.wrappers)


def _raise_first(wrappers: tuple[_Wrapper, ...]) -> None:
    for wrapper in wrappers:
        if wrapper.interrupt is not None:
            raise wrapper.interrupt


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
