"""Quality against cost, for every choice of cuts."""

import itertools
from collections.abc import Iterator

import numpy as np

from hone_select.analysis.estimates import Estimate, ladder, ratio_of
from hone_select.analysis.pools import Prices
from hone_select.analysis.simulation import NOBODY, Floats, Ints, Keeps, Pools, Simulation
from hone_select.analysis.yardstick import Yardstick
from hone_select.model.record import Record
from hone_select.model.settings import Settings

_MOST_SETTINGS = 100


class Point(Record):
    """One choice of cuts, measured on tasks that its weights were not fitted to."""

    keep_top: Keeps
    judge_calls: float
    """For one run, like `cost`."""
    cost: float
    saving: float
    """The share saved of what the stages after the first cost."""
    quality: Estimate
    """Its gain over a random pick, as a share of the gain from judging everyone."""
    on_labels: Estimate | None
    """The same, by the labels alone."""


class Trial:
    """Judging everyone is the better of the judge alone and the user's selector without cuts."""

    def __init__(
        self, pools: Pools, settings: Settings, yardstick: Yardstick, prices: Prices
    ) -> None:
        self._pools, self._settings, self._yardstick = pools, settings, yardstick
        self._prices = prices.per_call
        self._own_weights = np.tile(yardstick.own_weights, (pools.count, 1))
        self._own = Simulation(pools, settings, self._own_weights)
        self._no_cuts = (None,) * (len(settings.stages) - 1)
        winners, self._uncut_calls = self._own.run(self._no_cuts)
        judge = np.nan_to_num(yardstick.judge_alone(yardstick.worth))
        uncut = np.nan_to_num(_of(winners, yardstick.worth))
        self._full_gain = max(judge, uncut, key=np.sum)
        self._full_label_gain = (
            yardstick.judge_alone(yardstick.labels)
            if self._full_gain is judge
            else _of(winners, yardstick.labels)
        )

    def curve(self, weights: Floats | None = None) -> list[Point]:
        """Cheapest first, ending with no cut. Empty if there is no gain to keep."""
        if weights is None:
            weights, simulation = self._own_weights, self._own
        else:
            simulation = Simulation(self._pools, self._settings, weights)
        if not self._full_gain.mean() > 1e-12:
            return []
        points = [self._point(simulation, keeps) for keeps in self._choices(weights)]
        points.sort(key=lambda point: (point.cost, -point.quality.value))
        return [*points, self._point(simulation, self._no_cuts)]

    def _choices(self, weights: Floats) -> Iterator[Keeps]:
        stages = self._settings.stages[:-1]
        ends = itertools.accumulate(len(stage.scorers) for stage in stages)
        # A stage whose scorers all weigh nothing has no ranking to cut.
        levels = [level for level, end in enumerate(ends) if weights[:, :end].any(axis=1).all()]
        largest = int(np.bincount(self._pools.pool).max())
        for fineness in (8, 4, 2, 1):
            sizes = ladder(largest, every_up_to=fineness)[::-1]
            choices = list(itertools.combinations_with_replacement(sizes, len(levels)))
            if len(choices) <= _MOST_SETTINGS:
                break
        for choice in choices[1:]:
            steps = zip(levels, itertools.pairwise((largest, *choice)), strict=True)
            keeps = {level: keep for level, (arriving, keep) in steps if keep < arriving}
            yield tuple(keeps.get(level) for level in range(len(stages)))

    def _point(self, simulation: Simulation, keeps: Keeps) -> Point:
        winners, calls = simulation.run(keeps)
        task, stages = self._pools.task, self._settings.stages
        gain = np.nan_to_num(_of(winners, self._yardstick.worth))
        quality = ratio_of(task, gain, self._full_gain)
        assert quality is not None
        on_labels = _of(winners, self._yardstick.labels)
        both = ~np.isnan(on_labels + self._full_label_gain) & self._yardstick.uses_labels
        costs, later = calls.mean(axis=0) * self._prices, slice(len(stages[0].scorers), None)
        uncut = (self._uncut_calls.mean(axis=0) * self._prices)[later].sum()
        return Point(
            keep_top=keeps,
            judge_calls=calls[:, -len(stages[-1].scorers) :].mean(axis=0).sum(),
            cost=costs.sum(),
            saving=1 - costs[later].sum() / uncut if uncut else 0,
            quality=quality,
            on_labels=ratio_of(task[both], on_labels[both], self._full_label_gain[both]),
        )


def _of(winners: Ints, values: Floats) -> Floats:
    return np.where(winners == NOBODY, np.nan, values[winners])
