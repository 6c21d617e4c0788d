"""How running user code tells the engine what it spent, and how it is told to stop."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf

from hone_select.errors import InputError
from hone_select.model.values import native

_lock = threading.Lock()


class Meter:
    """One attempt's running totals. None means that nothing was reported."""

    usd: float | None = None
    tokens: int | None = None
    calls: int | None = None
    reply: str | None = None
    """The raw reply of a model or a command, kept even if the attempt then fails."""
    stderr: str | None = None
    """The end of a command's, added to the error if the attempt fails."""
    aborted_at = inf
    _cancels: tuple[Callable[[], object], ...] = ()

    def __init__(self, *, sample: int = 0, money_capped: bool = False) -> None:
        self.sample = sample
        self.money_capped = money_capped
        """A model client must then bound its reply as it did in its quote."""

    @property
    def aborted(self) -> bool:
        return self.aborted_at < inf

    def abort(self) -> None:
        with _lock:
            self.aborted_at, cancels = time.monotonic(), self._cancels
        for cancel in cancels:
            cancel()

    @contextmanager
    def cancelled_by(self, cancel: Callable[[], object]) -> Iterator[None]:
        """Call `cancel` if the attempt times out or the run is interrupted meanwhile."""
        with _lock:
            self._cancels += (cancel,)
            already = self.aborted
        if already:
            cancel()
        try:
            yield
        finally:
            with _lock:
                self._cancels = tuple(other for other in self._cancels if other is not cancel)


CURRENT: ContextVar[Meter] = ContextVar("hone_select_meter")


def current_meter() -> Meter:
    """Outside a run, as in a unit test, a meter that nobody reads."""
    return CURRENT.get(None) or Meter()


def report_usage(
    *, tokens: int | None = None, usd: float | None = None, calls: int | None = None
) -> None:
    """Add to the spend of the generator, gate or scorer call that is running.

    Reported money replaces the declared `usd`. Outside a selection this does nothing.
    """
    meter = current_meter()
    for name, reported in (("tokens", tokens), ("usd", usd), ("calls", calls)):
        if reported is None:
            continue
        amount = native(reported)
        if not isinstance(amount, int | float) or not 0 <= amount < inf:
            raise InputError(f"report_usage: {name}={amount!r}: make it a number, 0 or more")
        with _lock:
            total = (getattr(meter, name) or 0) + amount
            setattr(meter, name, total if name == "usd" else round(total))
