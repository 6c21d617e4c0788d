"""How good each candidate probably is, and the weights that would say so.

Taking the judge at its word would count its noise as quality, and labels alone are too few and
too noisy to compare settings by. So the scores are fitted to the judge, that fit is moved toward
the labels as far as they bear, and a labelled candidate is worth the mean of fit and label.
"""

import numpy as np
from numpy.typing import NDArray

from hone_select.analysis.estimates import FEWEST_TASKS
from hone_select.analysis.simulation import Floats, Pools
from hone_select.model.settings import Settings

FOLDS = 5
_JUDGE_SIGNAL = 0.5
"""Of what the judge says beyond the earlier scorers, the share that is taken not to be noise."""
_PRIOR_POOLS = 10
"""A fit starts out as sure of its prior as this many pools would make it."""
_OWN_SHARE = 0.25
"""Recommended weights keep at least this much of the user's."""


class Yardstick:
    """`worth` and `held_out_weights` come, for each pool, from a fit that never saw its task."""

    def __init__(self, pools: Pools, settings: Settings) -> None:
        self._pools = pools
        specs = list(settings.scorers.values())
        self.own_weights = np.array([settings.weight_of(spec.name) for spec in specs], float)
        self._cheap = cheap = len(specs) - len(settings.stages[-1].scorers)
        units = [pools.units(column, spec.scale, pools.rows) for column, spec in enumerate(specs)]
        leads = np.nan_to_num(np.column_stack([pools.centred(column) for column in units]))
        self._spread = np.where(leads.std(axis=0) > 1e-12, leads.std(axis=0), np.inf)
        self._scores = leads / self._spread

        judges = self.own_weights[cheap:]
        judges = judges if judges.any() else np.ones(len(judges))
        self._judge_mix = np.append(np.zeros(cheap), judges * leads.std(axis=0)[cheap:])
        is_judged = ~np.isnan(units[cheap:]).all(axis=0) & (
            pools.rejected_at == len(settings.stages)
        )
        self._judgement = np.where(is_judged, (leads[:, cheap:] @ judges).round(11), np.nan)

        has_label = ~np.isnan(pools.labels)
        self._labelled = has_label & (np.bincount(pools.pool, has_label) > 1)[pools.pool]
        self.labelled_tasks = len(np.unique(pools.task[pools.pool[self._labelled]]))
        self.uses_labels = self.labelled_tasks >= FEWEST_TASKS
        self.labels = pools.centred(np.where(self._labelled, pools.labels, np.nan))
        # Labels compare a candidate with the other labelled ones only.
        among_labelled = np.where(self._labelled, self._scores.T, np.nan)
        self._labelled_scores = np.column_stack([pools.centred(row) for row in among_labelled])

        self.worth = np.zeros(len(pools.pool))
        """Each candidate's expected lead over a random pick from its pool."""
        self.held_out_weights = np.zeros((pools.count, len(specs)))
        for fold in range(FOLDS):
            tested = pools.task % FOLDS == fold
            rows, fit = tested[pools.pool], self._fit(~tested)
            self.held_out_weights[tested] = self._weights(fit, ~tested)
            self.worth[rows] = self._scores[rows] @ fit
            if self.uses_labels:
                rows &= self._labelled
                self.worth[rows] += (self.labels[rows] - self._labelled_scores[rows] @ fit) / 2
        everything = np.ones(pools.count, bool)
        self.weights = self._weights(self._fit(everything), everything)

    def judge_alone(self, worth: Floats) -> Floats:
        """For each pool, the worth of the judge's own pick, with its ties drawn at random."""
        best = np.full(self._pools.count, -np.inf)
        np.fmax.at(best, self._pools.pool, self._judgement)
        return self._pools.means(np.where(self._judgement == best[self._pools.pool], worth, np.nan))

    def _fit(self, fitted: NDArray[np.bool_]) -> Floats:
        rows, cheap = fitted[self._pools.pool], self._cheap
        firmness = _PRIOR_POOLS * len(rows) / self._pools.count
        scores = self._scores[rows]
        fit = _JUDGE_SIGNAL * self._judge_mix
        foreseen = _ridge(scores[:, :cheap], scores @ self._judge_mix, np.zeros(cheap), firmness)
        fit[:cheap] = (1 - _JUDGE_SIGNAL) * foreseen
        if not self.uses_labels:
            return fit
        rows &= self._labelled
        scores, labels = self._labelled_scores[rows], self.labels[rows]
        guess = scores @ fit
        in_label_units = max(float(guess @ labels), 0) / (float(guess @ guess) or 1)
        return _ridge(scores, labels, fit * in_label_units, firmness)

    def _weights(self, fit: Floats, fitted: NDArray[np.bool_]) -> Floats:
        own, wanted = self.own_weights, np.maximum(fit, 0) / self._spread
        if not wanted.any():
            return own
        tasks = len(np.unique(self._pools.task[fitted]))
        kept = max(_OWN_SHARE, _PRIOR_POOLS / (_PRIOR_POOLS + tasks))
        weights = kept * own + (1 - kept) * wanted * own.sum() / wanted.sum()
        # Two digits are all that the data can vouch for, and these are to be pasted.
        return np.array([float(f"{weight:.2g}") for weight in weights])


def _ridge(scores: Floats, target: Floats, prior: Floats, firmness: float) -> Floats:
    gram = scores.T @ scores + firmness * np.eye(len(prior))
    return np.linalg.solve(gram, scores.T @ target + firmness * prior).astype(float)
