"""Which candidates deserve another draw from a noisy scorer."""

import math
from collections.abc import Mapping, Sequence

from hone_select.decide.ranking import Entrant, within

RACING_MARGIN = 0.12
"""As a share of the scale, after one draw."""


def margin_after(draws: int) -> float:
    """How far a mean of this many draws may be off. It narrows as the error of a mean does."""
    return RACING_MARGIN / math.sqrt(draws)


def in_contention(
    ranked: Sequence[Entrant], margins: Mapping[int, float], places: int
) -> list[Entrant]:
    """Those within their margin of the line under the top `places`; nobody once it is clear."""
    inside, outside = ranked[:places], ranked[places:]
    chasers = [e for e in outside if within(e, inside[-1], margins[e.number])]
    if not chasers:
        return []
    chased = [e for e in inside[:-1] if within(chasers[0], e, margins[e.number])]
    return [*chased, inside[-1], *chasers]
