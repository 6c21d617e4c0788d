"""One run's dealings with its own budget and any that it shares."""

import math
import threading
import time
from collections.abc import Sequence

from hone_select.model.budget import FREE, Ledger, Price

# Of a cap on seconds, so that what generation made can still be gated and scored.
_START_GENERATING_BY = 2 / 3
_STOP_GENERATING_BY = 0.85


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
        self.money_capped = any(ledger.caps.usd is not None for ledger in ledgers)
        self.deadline = min([own.deadline() - seconds_before, *(x.deadline() for x in shared)])
        self._opened = time.monotonic()
        self._room = FREE
        self._lock = threading.RLock()

    def time_limits(self, *, leave_time: bool) -> tuple[float, float]:
        """When no further call starts, and when those in flight are given up."""
        if not leave_time or self.deadline == math.inf:
            return self.deadline, self.deadline
        span = self.deadline - self._opened
        return self._opened + span * _START_GENERATING_BY, self._opened + span * _STOP_GENERATING_BY

    def reserve(self, price: Price, *, room: Price | None = None) -> str | None:
        """Set the price aside, or name the cap in the way.

        Generation passes the `room` to keep for later stages, which draw on it first.
        """
        if not self._ledgers:
            return None
        with self._lock:
            if room is None:
                room = Price(
                    *(max(0, kept - due) for kept, due in zip(self._room, price, strict=True))
                )
            change = price.plus(room).plus(self._room, -1)
            for count, ledger in enumerate(self._ledgers):
                if cap := ledger.reserve(change):
                    for other in self._ledgers[:count]:
                        other.settle(change, FREE)
                    return cap
            self._room = room
            return None

    def reserve_beside_room(self, price: Price) -> str | None:
        with self._lock:
            return self.reserve(price, room=self._room)

    def settle(self, reserved: Price, spent: Price) -> None:
        for ledger in self._ledgers:
            ledger.settle(reserved, spent)

    def close(self) -> None:
        self.reserve(FREE, room=FREE)
