"""One run's dealings with its own budget and any that it shares."""

import math
import threading
import time
from collections.abc import Sequence

from hone_select.calls.halt import Halted
from hone_select.model.budget import FREE, Ledger, Price

_TIME_SHARES = {"generator": (2 / 3, 0.85), "gate": (0.9, 0.92), "scorer": (0.95, 0.96)}
"""Of a cap on seconds, to start and to end by, so that what follows still gets some."""


class Account:
    def __init__(
        self,
        run_id: str,
        ledgers: Sequence[Ledger],
        spent_before: Price,
        seconds_before: float,
    ) -> None:
        """The first ledger is the run's own, whose clock a resumed run does not start anew."""
        own, *shared = ledgers
        self._ledgers = [x for x in ledgers if x.caps.cost is not None or x.caps.usd is not None]
        for ledger in self._ledgers:
            ledger.enrol(run_id, spent_before)
        self.is_capped = bool(self._ledgers)
        limits = ([getattr(x.caps, name) for x in ledgers] for name in Price._fields)
        self.caps = Price(*(min(math.inf if cap is None else cap for cap in own) for own in limits))
        self.money_capped = self.caps.usd < math.inf
        self.deadline = min([own.deadline() - seconds_before, *(x.deadline() for x in shared)])
        self._opened = time.monotonic()
        self._room = self._not_begun = FREE
        self._is_closed = False
        self._lock = threading.RLock()

    def time_limits(self, role: str, *, leave_time: bool) -> tuple[float, float]:
        """When no further call starts, and when those in flight are given up."""
        if not leave_time or self.deadline == math.inf or role not in _TIME_SHARES:
            return self.deadline, self.deadline
        (start, end), span = _TIME_SHARES[role], self.deadline - self._opened
        return self._opened + span * start, self._opened + span * end

    def reserve(
        self, price: Price, *, room: Price | None = None, at_least: Price = FREE
    ) -> str | None:
        """Set the price aside, or name the cap in the way.

        Generation passes the `room` to keep for later stages, which draw on it first, but
        leave `at_least` of it.
        """
        if not self._ledgers:
            return None
        with self._lock:
            if self._is_closed:
                raise Halted
            if room is None:
                room = Price(*map(max, self._room.plus(price, -1), at_least))
            change = price.plus(room).plus(self._room, -1)
            for count, ledger in enumerate(self._ledgers):
                if cap := ledger.reserve(change):
                    for other in self._ledgers[:count]:
                        other.settle(change, FREE)
                    return cap
            self._room, self._not_begun = room, self._not_begun.plus(price)
            return None

    def reserve_beside_room(self, price: Price) -> str | None:
        with self._lock:
            return self.reserve(price, room=self._room)

    def begin(self, reserved: Price) -> None:
        """From here on, the call must be settled by whoever makes it."""
        if self._ledgers:
            with self._lock:
                if self._is_closed:
                    self.settle(FREE, reserved)  # Given back already, so taken again.
                self._not_begun = self._not_begun.plus(reserved, -1)

    def release(self, reserved: Price) -> None:
        """The call will not be made."""
        self.begin(reserved)
        self.settle(reserved, FREE)

    def settle(self, reserved: Price, spent: Price) -> None:
        for ledger in self._ledgers:
            ledger.settle(reserved, spent)

    def close(self) -> None:
        """Gives back what was set aside for calls that never began, as after an interrupt."""
        with self._lock:
            if not self._is_closed:
                self.settle(self._room.plus(self._not_begun), FREE)
            self._is_closed = True
