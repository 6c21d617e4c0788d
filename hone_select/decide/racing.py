"""Which candidates deserve another draw from a noisy scorer."""

import math
from collections.abc import Mapping, Sequence

from hone_select.decide.ranking import Entrant, within

RACING_MARGIN = 0.12
"""As a share of the scale, after one draw. It narrows as the error of a mean does."""


def in_contention(
    ranked: Sequence[Entrant],
    draws: Mapping[int, int],
    *,
    places: int,
    noisy_share: float,
    tie_margin: float,
) -> list[Entrant]:
    """Those who might still cross the line under the top `places`; nobody once it is clear.

    `noisy_share` is the part of the total that further draws can move.
    """
    scored = [entrant for entrant in ranked if entrant.total is not None]
    if not scored or len(ranked) <= places:
        return []
    last_in = scored[:places][-1]

    def margin(entrant: Entrant) -> float:
        return tie_margin + noisy_share * RACING_MARGIN / math.sqrt(draws[entrant.number])

    chasers = [e for e in ranked[places:] if e.total is None or within(e, last_in, margin(e))]
    if not chasers:
        return []
    first_out = chasers[0]
    chased = [
        e for e in ranked[:places] if first_out.total is None or within(first_out, e, margin(e))
    ]
    return (chased or [last_in]) + chasers
