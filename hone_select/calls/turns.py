"""Whose turn it is to run, across every selection in the process."""

import queue
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextvars import ContextVar

from hone_select import interrupts
from hone_select.calls.component import Component
from hone_select.calls.meter import Meter
from hone_select.errors import HoneSelectError

OVERDUE_PATIENCE_SECONDS = 300
"""How long a resource is waited for once the call that holds it has timed out or been stopped."""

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
        self.holder: Meter | None = None

    def take(self, start_by: float, is_halted: Callable[[], bool]) -> bool:
        while not is_halted() and time.monotonic() < start_by:
            interrupts.raise_if_interrupted()
            try:
                self._slots.get(timeout=interrupts.POLL_SECONDS)
            except queue.Empty:
                holder = self.holder
                if holder and time.monotonic() - holder.aborted_at > OVERDUE_PATIENCE_SECONDS:
                    held = f"{self.label} is held by a call that timed out or was stopped"
                    raise NoTurnError(held) from None
            else:
                return True
        return False

    def give_back(self) -> None:
        self.holder = None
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


def queues_of(components: Sequence[Component]) -> list[list[Component]]:
    """The components of one step. Those of a queue run one after another; queues run at once."""
    # Plain sync scorers may share a GPU or a global seed without saying so.
    plain = {component.spec.resource for component in components if component.spec.concurrency == 1}
    queues: dict[object, list[Component]] = {}
    for component in components:
        spec = component.spec
        if component.role == "generator" or (spec.concurrency > 1 and spec.resource is None):
            queues["alone", spec.name] = [component]
        else:
            queues.setdefault(None if spec.resource in plain else spec.resource, []).append(
                component
            )
    return list(queues.values())
