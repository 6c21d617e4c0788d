"""Whose turn it is to run, across every selection in the process."""

import math
import queue
import threading
import time
import weakref
from collections.abc import Callable
from contextvars import ContextVar

from hone_select.calls.component import Component
from hone_select.errors import HoneSelectError

OVERDUE_PATIENCE_SECONDS = 300
"""How long a resource is waited for once the call that holds it has timed out."""
_POLL_SECONDS = 0.02

HELD: ContextVar[tuple["Turns | None", ...]] = ContextVar("hone_select_turns", default=())
"""A selection run from inside a call must not wait for that call's own turn."""


class NoTurnError(HoneSelectError):
    pass


class Turns:
    def __init__(self, size: int, label: str) -> None:
        self.label = label
        # A queue of tokens is a semaphore, at a tenth of the cost of threading's own.
        self._slots: queue.SimpleQueue[None] = queue.SimpleQueue()
        for _ in range(size):
            self._slots.put(None)
        self.overdue_since = math.inf

    def take(self, start_by: float, is_halted: Callable[[], bool]) -> bool:
        while not is_halted() and time.monotonic() < start_by:
            try:
                self._slots.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if time.monotonic() - self.overdue_since > OVERDUE_PATIENCE_SECONDS:
                    raise NoTurnError(f"{self.label} is held by a call that timed out") from None
            else:
                return True
        return False

    def give_back(self) -> None:
        self.overdue_since = math.inf
        self._slots.put(None)


_registry: weakref.WeakValueDictionary[object, Turns] = weakref.WeakValueDictionary()
_lock = threading.Lock()


def _shared(key: object, size: int, label: str) -> Turns:
    with _lock:
        turns = _registry.get(key)
        if turns is None:
            turns = _registry[key] = Turns(size, label)
        return turns


def slots_of(component: Component) -> Turns:
    """Its `concurrency`, shared with every other use of the same function."""
    function, spec = component.innermost, component.spec
    # A bound method is a new object each time that it is named.
    owner = id(getattr(function, "__self__", None)), id(getattr(function, "__func__", function))
    slots = _shared((owner, component.role, spec.concurrency), spec.concurrency, spec.name)
    return Turns(spec.concurrency, spec.name) if slots in HELD.get() else slots


def resource_of(component: Component) -> Turns | None:
    name = component.spec.resource
    resource = None if name is None else _shared(name, 1, f"the resource {name!r}")
    return None if resource in HELD.get() else resource
