"""Whose turn it is to run, across every selection in the process."""

import math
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

HELD: ContextVar[frozenset[str]] = ContextVar("hone_select_resources", default=frozenset())
"""A selection run from inside a call must not wait for that call's own resource."""


class NoTurnError(HoneSelectError):
    pass


class Turns:
    def __init__(self, size: int, label: str) -> None:
        self.label = label
        self._slots = threading.Semaphore(size)
        self.overdue_since = math.inf

    def take(self, give_up: Callable[[], bool]) -> bool:
        while not self._slots.acquire(timeout=_POLL_SECONDS):
            if give_up():
                return False
            if time.monotonic() - self.overdue_since > OVERDUE_PATIENCE_SECONDS:
                raise NoTurnError(f"{self.label} is still held by a call that timed out")
        return True

    def give_back(self) -> None:
        self.overdue_since = math.inf
        self._slots.release()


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
    return _shared((owner, component.role, spec.concurrency), spec.concurrency, spec.name)


def resource_of(component: Component) -> Turns | None:
    name = component.spec.resource
    if name is None or name in HELD.get():
        return None
    return _shared(name, 1, f"the resource {name!r}")
