"""Questions about one finished run that its standings can answer."""

import functools
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from hone_select.analysis.estimates import ladder
from hone_select.analysis.simulation import Floats
from hone_select.decide.ranking import Entrant, lot_of, rank
from hone_select.decide.totals import mean, total_of
from hone_select.model.decision import Standing
from hone_select.model.run import Run

_MOST_COMPARED = 300
"""Pairs grow with the square, so a larger pool is sampled."""


class Standings:
    def __init__(self, run: Run) -> None:
        assert run.decision is not None
        self.run, self.decision, self.settings = run, run.decision, run.setup.settings
        scored = [standing for standing in self.decision.ranking if standing.units]
        self._lots = {s.index: lot_of(run.setup.task_id, run.draft(s.index)["id"]) for s in scored}
        self.scored = sorted(scored, key=lambda standing: self._lots[standing.index])
        self.standing = [s for s in self.scored if s.fate != "rejected"]
        """Those that no floor or missing score put out."""
        self.finalists = [s for s in self.scored if s.fate in ("won", "finalist")]
        means = {name: mean(s.units.get(name) for s in scored) for name in self.settings.scorers}
        self._peer_means = {name: value for name, value in means.items() if value is not None}

    def weights(self, scorers: Collection[str]) -> dict[str, float]:
        counting = (name for name in self._peer_means if name in scorers)
        return {name: weight for name in counting if (weight := self.settings.weight_of(name))}

    def ranked(self, standings: Sequence[Standing], scorers: Collection[str]) -> list[Entrant]:
        """As they would rank by these scorers alone."""
        weights, missing = self.weights(scorers), self.settings.missing
        totals = (total_of(s.units, weights, self._peer_means, missing) for s in standings)
        return rank(
            Entrant(s.index, self._lots[s.index], None, *total)
            for s, total in zip(standings, totals, strict=True)
        )

    def all_met(self, scorers: Collection[str]) -> bool:
        """Whether no cut or budget kept anyone from these scorers."""
        if any(standing.fate == "unreached" for standing in self.decision.ranking):
            return False
        return all(name in standing.units for standing in self.standing for name in scorers)

    def signs(self, values: Mapping[int, float | None]) -> Floats:
        """For each pair of scored candidates, which has the higher value; NaN if one has none."""
        column = np.array([values.get(s.index) for s in self.scored[:_MOST_COMPARED]], float)
        signs: Floats = np.sign(column[:, None] - column)
        return signs

    def lengths(self) -> dict[int, float | None]:
        data = {standing.index: self.run.draft(standing.index)["data"] for standing in self.scored}
        return {index: len(text) for index, text in data.items() if type(text) is str}

    def best_totals(self, scorers: Collection[str]) -> Iterator[tuple[int, float]]:
        """For each n, the mean best total over all ways to draw n of the candidates asked for."""
        copies = {standing.index: standing.copies for standing in self.standing}
        ranked = [e for e in self.ranked(self.standing, scorers) if e.total is not None]
        totals = [e.total or 0 for e in ranked for _ in range(copies[e.number])]
        asked = len(self.run.generations)
        # Only a raw scale goes under 0.
        totals += [min([0, *totals])] * (asked - len(totals))
        yield from zip(ladder(asked), (_chances(asked) @ totals).tolist(), strict=True)


def agreement(signs: Floats, reference: Floats) -> tuple[float, float]:
    """Of the pairs that the reference tells apart: how many go its way, and how many there are."""
    compared = (signs * reference)[reference != 0]
    compared = compared[~np.isnan(compared)]
    return float(compared.sum() + len(compared)) / 4, len(compared) / 2


def favourites(values: Mapping[int, float | None]) -> set[int]:
    """Those with the highest value. Empty unless someone has a lower one."""
    present = {index: value for index, value in values.items() if value is not None}
    best = max(present.values(), default=None)
    top = {index for index, value in present.items() if value == best}
    return top if len(top) < len(present) else set()


@functools.lru_cache(maxsize=32)
def _chances(size: int) -> Floats:
    """By n and rank: the chance of being the best of n drawn from `size`."""
    ranks = np.arange(size - 1)
    rows = []
    for n in ladder(size):
        next_over_this = np.maximum(size - ranks - n, 0) / (size - ranks - 1)
        rows.append(n / size * np.cumprod([1, *next_over_this]))
    return np.array(rows)
