"""From scores on their own scales to totals on 0..1."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from hone_select.model.settings import Missing, Scale

Units = Mapping[str, float | None]


class Total(NamedTuple):
    value: float | None
    observed: float
    """The share of the weight whose scores are present."""
    capped: bool = False


def rounded(value: float) -> float:
    """Twelve significant digits, since in floats 0.75 + 0.05 is not quite 0.80."""
    return float(f"{value:.12g}")


def mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    # fsum does not depend on the order, so shuffling the candidates cannot move a mean.
    return math.fsum(present) / len(present) if present else None


def to_units(values: Mapping[int, float | None], scale: Scale) -> dict[int, float | None]:
    """Map one scorer's values for the candidates of its stage to 0..1."""
    if scale == "raw":
        return dict(values)
    if scale == "relative":
        return _relative(values)
    worst, best = scale
    return {
        index: None if value is None else rounded((value - worst) / (best - worst)) + 0.0
        for index, value in values.items()
    }


def _relative(values: Mapping[int, float | None]) -> dict[int, float | None]:
    present = {index: value for index, value in values.items() if value is not None}
    # Z-scores do not change with the unit, and this one keeps the squares finite.
    size = max(map(abs, present.values()), default=0) or 1
    scaled = {index: value / size for index, value in present.items()}
    centre = mean(scaled.values()) or 0
    spread = math.sqrt(mean((value - centre) ** 2 for value in scaled.values()) or 0)
    units: dict[int, float | None] = dict.fromkeys(values)
    for index, value in scaled.items():
        z = (value - centre) / spread if spread > 1e-12 else 0
        units[index] = rounded(math.erfc(-z / math.sqrt(2)) / 2)
    return units


def total_of(
    units: Units, weights: Mapping[str, float], peer_means: Mapping[str, float], missing: Missing
) -> Total:
    """The weighted mean of the scores present, or None if there are none.

    With a score missing, it is capped at what the peers' mean would have given; otherwise
    failing a harsh judge would be a bonus.
    """
    earned = seen = unseen = imputed = 0.0
    for name, weight in weights.items():
        unit = units.get(name)
        if unit is None:
            unseen += weight
            imputed += weight * peer_means[name]
        else:
            seen += weight
            earned += weight * unit
    if not seen:
        return Total(None, 0)
    if not unseen:
        return Total(rounded(earned / seen), 1)
    whole = seen + unseen
    if missing == "zero":
        return Total(rounded(earned / whole), rounded(seen / whole))
    own, cap = rounded(earned / seen), rounded((earned + imputed) / whole)
    return Total(min(own, cap), rounded(seen / whole), cap < own)


def bounds_of(
    units: Units, weights: Mapping[str, float], doubted: Collection[str]
) -> tuple[float, float]:
    """The lowest and highest total possible if the missing and doubted scores are unknown."""
    earned = unknown = 0.0
    for name, weight in weights.items():
        unit = units.get(name)
        if unit is None or name in doubted:
            unknown += weight
        else:
            earned += weight * unit
    whole = sum(weights.values())
    return rounded(earned / whole), rounded((earned + unknown) / whole)
