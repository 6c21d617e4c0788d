"""What a selection decided, and where that left each candidate."""

from dataclasses import dataclass, field
from typing import Literal

from hone_select.model.record import Record

Status = Literal["selected", "degraded", "fallback", "no_winner", "unfinished"]
Fate = Literal[
    "won",
    "finalist",
    "cut",
    "unscorable",
    "unreached",
    "surplus",
    "near_duplicate",
    "unverified",
    "rejected",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    index: int
    fate: Fate = "finalist"
    why: str = ""
    """Empty where the fate and the total say it all."""
    level: int | None = None
    """The last stage that it finished, from 0. Totals compare only within one level."""
    total: float | None = None
    units: dict[str, float | None] = field(default_factory=dict)
    """Scores mapped to 0..1. None is missing; a scorer that was not run has no entry."""
    capped: bool = False
    """The total was lowered so that a missing score is no advantage."""
    copies: int = 1
    failed: tuple[str, ...] = ()
    """The gates, floors and required scores that it did not pass."""


class Match(Record):
    """Two candidates before the pairwise judge, in both orders. `a` ranked higher."""

    a: int
    b: int
    outcome: Literal["won", "drawn", "position", "disagreed", "error"]
    """"position" is the disagreement of a judge that named the same place both times."""
    winner: int | None = None

    @property
    def settled(self) -> bool:
        return self.outcome in ("won", "drawn")


class Decision(Record):
    status: Status
    headline: str
    winner: int | None = None
    ranking: tuple[Standing, ...] = ()
    funnel: tuple[tuple[str, int], ...] = ()
    """How many candidates were left after each step."""
    matches: tuple[Match, ...] = ()
    tiebreak: str | None = None
    unsettled: tuple[int, ...] = ()
    """Candidates that no evidence separates from the winner."""
    failed_scorers: tuple[str, ...] = ()
    """They failed for everyone, and are left out of the totals."""
    budget_stop: str | None = None
    warnings: tuple[str, ...] = ()
