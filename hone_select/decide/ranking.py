"""Ordering candidates, cutting them, and finding the ones too close to call."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hone_select.decide.totals import Units, rounded

MOST_NEAR_TIES = 4


class Entrant(NamedTuple):
    """A candidate in the running, as the last stage that it finished left it."""

    number: int
    """Its index; a tuple has a method by that name."""
    lot: str
    level: int | None = None
    total: float | None = None
    observed: float = 0
    capped: bool = False
    units: Units = {}


def lot_of(salt: str, candidate_id: str) -> str:
    """An order that owes nothing to when a candidate was made, and differs from task to task."""
    return hashlib.sha256(f"{salt}:{candidate_id}".encode()).hexdigest()


def rank(entrants: Iterable[Entrant]) -> list[Entrant]:
    """Best first: by total, then by the share of weight observed, then by lot."""
    return sorted(entrants, key=lambda e: (e.total is None, -(e.total or 0), -e.observed, e.lot))


def within(entrant: Entrant, other: Entrant, margin: float) -> bool:
    if entrant.total is None or other.total is None:
        return entrant.total is other.total
    return rounded(entrant.total + margin) >= other.total


def cut(
    ranked: Sequence[Entrant], keep_top: int | None, keep_margin: float | None
) -> tuple[list[Entrant], list[Entrant]]:
    """Those who go on, and those who do not, both in rank order."""
    if keep_top is None:
        return list(ranked), []
    kept = [entrant for entrant in ranked[:keep_top] if entrant.total is not None]
    others = ranked[len(kept) :]
    extras = [
        entrant
        for entrant in others
        if entrant.total is None
        or (keep_margin is not None and within(entrant, kept[-1], keep_margin))
    ][:keep_top]
    going_on = {entrant.number for entrant in extras}
    return kept + extras, [entrant for entrant in others if entrant.number not in going_on]


def too_close(
    ranked: Sequence[Entrant], margin: float, bounds: Mapping[int, tuple[float, float]]
) -> list[Entrant]:
    """The leader, those near it, and those whom an unknown score could put in the lead."""
    leader = ranked[0]
    near = [entrant for entrant in ranked[:MOST_NEAR_TIES] if within(entrant, leader, margin)]
    if not bounds:
        return near
    lowest_lead = bounds[leader.number][0]
    doubtful = [e for e in ranked[len(near) :] if bounds[e.number][1] > lowest_lead]
    return near + doubtful[: MOST_NEAR_TIES - 1]
