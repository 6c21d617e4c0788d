"""Caps on spending, and the ledger that holds any number of threads to them."""

import math
import threading
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import Field

from hone_select.model.record import Record, checked


class Spend(Record):
    """What was used. `cost` is in the units that components declare."""

    cost: float = 0
    usd: float = 0
    tokens: int = 0
    calls: int = 0
    seconds: float = 0


class Caps(Record):
    cost: float | None = Field(None, ge=0, strict=True)
    usd: float | None = Field(None, ge=0, strict=True)
    seconds: float | None = Field(None, gt=0, strict=True)


class Price(NamedTuple):
    cost: float = 0
    usd: float = 0

    def plus(self, other: "Price", times: float = 1) -> "Price":
        return Price(self.cost + other.cost * times, self.usd + other.usd * times)


FREE = Price()


class Ledger:
    """What is spent or reserved never passes the caps. Its clock starts at first use."""

    def __init__(self, caps: Caps) -> None:
        self.caps = caps
        self._committed = FREE
        self._started: float | None = None
        self._runs: set[str] = set()
        self._lock = threading.Lock()

    def enrol(self, run_id: str, spent_before: Price) -> None:
        """Count what a resumed run spent earlier, unless this ledger saw it being spent."""
        with self._lock:
            if run_id not in self._runs:
                self._runs.add(run_id)
                self._committed = self._committed.plus(spent_before)

    def deadline(self) -> float:
        """On the monotonic clock; infinite without a cap on seconds."""
        if self._started is None:
            self._started = time.monotonic()
        return math.inf if self.caps.seconds is None else self._started + self.caps.seconds

    def reserve(self, price: Price) -> str | None:
        """Set the price aside, or name the cap that it would pass."""
        with self._lock:
            after = self._committed.plus(price)
            for name in Price._fields:
                cap = getattr(self.caps, name)
                is_over = cap is not None and round(getattr(after, name), 10) > cap
                if is_over and getattr(price, name) > 0:
                    return name
            self._committed = after
            return None

    def settle(self, reserved: Price, spent: Price) -> None:
        with self._lock:
            self._committed = self._committed.plus(reserved, -1).plus(spent)


@dataclass(frozen=True, kw_only=True)
class Budget:
    """Hard caps on declared cost, US dollars and seconds.

    On a `Selector` it applies to each run afresh. Passed to `run`, it is drawn on by every
    selection that is given the same object.
    """

    cost: float | None = None
    usd: float | None = None
    seconds: float | None = None
    ledger: Ledger = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        caps = {"cost": self.cost, "usd": self.usd, "seconds": self.seconds}
        object.__setattr__(self, "ledger", Ledger(checked(Caps, "Budget", caps)))

    def __getstate__(self) -> dict[str, float | None]:
        # A lock cannot be pickled, and another process could not share the ledger anyway.
        return self.ledger.caps.model_dump()

    def __setstate__(self, caps: dict[str, float | None]) -> None:
        self.__dict__.update(vars(Budget(**caps)))
