"""The cascade over thousands of pools at once, in NumPy. A test holds it to the engine's picks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hone_select.model.settings import Scale, Settings

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Keeps = tuple[int | None, ...]
"""`keep_top` of each stage but the last."""

NOBODY = -1
_DECIMALS = 11
_erfc = np.vectorize(math.erfc, otypes=[float])


@dataclass(frozen=True)
class Pools:
    """One row for each candidate that reached the scorers, by pool and then by lot."""

    pool: Ints
    values: Floats
    """A column for each scorer, on its own scale. NaN is missing."""
    draws: Floats
    """How many calls each of those values took."""
    rejected_at: Ints
    """The stage whose floor or missing rule rejects it; past the last stage if none does."""
    labels: Floats
    """NaN where there is none."""
    task: Ints
    """For each pool. Pools of one task are never split between fitting and testing."""

    @property
    def count(self) -> int:
        return len(self.task)

    @cached_property
    def rows(self) -> Ints:
        return np.arange(len(self.pool))

    def means(self, values: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """For each pool, the mean of the values that belong to these rows, leaving out NaN."""
        present = ~np.isnan(values)
        pool = self.pool[rows][present]
        sums = np.bincount(pool, values[present], self.count)
        return _ratio(sums, np.bincount(pool, minlength=self.count))

    def centred(self, values: Floats) -> Floats:
        """Each row's lead over the mean of its pool, which is its gain over a random pick."""
        return values - self.means(values)[self.pool]

    def units(self, column: int, scale: Scale, rows: Ints) -> Floats:
        values: Floats = self.values[rows, column]
        pool = self.pool[rows]
        if scale == "raw":
            return values
        if scale != "relative":
            return (values - scale[0]) / (scale[1] - scale[0])
        size = np.zeros(self.count)
        np.fmax.at(size, pool, np.abs(values))
        scaled = values / np.where(size, size, 1)[pool]
        centred = scaled - self.means(scaled, rows)[pool]
        spread = np.sqrt(self.means(centred**2, rows))[pool]
        z = centred / np.where(spread > 1e-12, spread, np.inf)
        return np.asarray(_erfc(-z / math.sqrt(2)) / 2, float)


class Outcome(NamedTuple):
    winners: Ints
    """A row for each pool, or NOBODY."""
    calls: Floats
    """By pool and scorer."""


class Simulation:
    """What the totals would pick under these settings, for any cuts."""

    def __init__(self, pools: Pools, settings: Settings, weights: Floats) -> None:
        """`weights` has a row for each pool, so that all folds are tested in one pass."""
        self._pools, self._settings, self._weights = pools, settings, weights
        self._specs = list(settings.scorers.values())
        self._ends = np.cumsum([0, *(len(stage.scorers) for stage in settings.stages)])
        self._units = np.full(pools.values.shape, np.nan)
        self._peer_means = np.full((pools.count, len(self._specs)), np.nan)
        self._calls = np.zeros(self._peer_means.shape)
        self._first_stage = self._ranked(0, pools.rows)

    def run(self, keeps: Sequence[int | None]) -> Outcome:
        self._peer_means[:, self._ends[1] :] = np.nan
        self._calls[:, self._ends[1] :] = 0
        winners = np.full(self._pools.count, NOBODY)
        self._go_on(0, *self._first_stage, keeps, winners, np.zeros(self._pools.count, bool))
        return Outcome(winners, self._calls.copy())

    def _go_on(
        self,
        level: int,
        rows: Ints,
        totals: Floats,
        keeps: Sequence[int | None],
        winners: Ints,
        ended: NDArray[np.bool_],
    ) -> None:
        pool = self._pools.pool
        if level == len(keeps):
            leads = (_places(pool[rows]) == 0) & ~np.isnan(totals)
            winners[pool[rows[leads]]] = rows[leads]
            ended[pool[rows]] = True
            return
        # As in the engine, the next ones move up where all who went on drop out.
        while len(rows):
            kept = _cut(pool[rows], totals, keeps[level], self._settings.stages[level].keep_margin)
            self._go_on(level + 1, *self._ranked(level + 1, rows[kept]), keeps, winners, ended)
            waiting = ~kept & ~ended[pool[rows]]
            rows, totals = rows[waiting], totals[waiting]

    def _ranked(self, level: int, rows: Ints) -> tuple[Ints, Floats]:
        """Score the rows at this stage. Those that stay, best first, and their totals."""
        pools, end, rows = self._pools, self._ends[level + 1], np.sort(rows)
        pool = pools.pool[rows]
        for column in range(self._ends[level], end):
            units = self._units[rows, column] = pools.units(column, self._specs[column].scale, rows)
            means = pools.means(units, rows)
            np.copyto(self._peer_means[:, column], means, where=~np.isnan(means))
            self._calls[:, column] += np.bincount(pool, pools.draws[rows, column], pools.count)
        stays = pools.rejected_at[rows] > level
        rows, pool = rows[stays], pool[stays]
        own, peers = self._units[rows, :end], self._peer_means[pool, :end]
        weights = self._weights[pool, :end]

        def weighted(terms: NDArray[np.generic]) -> Floats:
            sums: Floats = np.einsum("ij,ij->i", np.nan_to_num(terms), weights)
            return sums

        seen, whole, earned = weighted(~np.isnan(own)), weighted(~np.isnan(peers)), weighted(own)
        if self._settings.missing == "zero":
            totals = np.where(seen > 0, _ratio(earned, whole), np.nan)
        else:
            imputed = weighted(np.where(np.isnan(own), peers, own))
            totals = np.minimum(_ratio(earned, seen), _ratio(imputed, whole))
        totals = totals.round(_DECIMALS)
        order = np.lexsort((-_ratio(seen, whole).round(_DECIMALS), -totals, pool))
        return rows[order], totals[order]


def _cut(
    pool: Ints, totals: Floats, keep_top: int | None, keep_margin: float | None
) -> NDArray[np.bool_]:
    if keep_top is None:
        return np.ones(len(pool), bool)
    places, extra = _places(pool), np.isnan(totals)
    kept = (places < keep_top) & ~extra
    if keep_margin is not None:
        line = np.full(pool[-1] + 1, np.inf)
        np.minimum.at(line, pool[kept], totals[kept])
        extra |= ~kept & ((totals + keep_margin).round(_DECIMALS) >= line[pool])
    extras = np.flatnonzero(extra)
    kept[extras[_places(pool[extras]) < keep_top]] = True
    return kept


def _places(pool: Ints) -> Ints:
    """Each row's position within its pool."""
    return np.arange(len(pool)) - np.searchsorted(pool, pool)


def _ratio(top: NDArray[np.number], bottom: NDArray[np.number]) -> Floats:
    quotient: Floats = np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)
    return quotient
