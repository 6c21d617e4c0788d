"""Fully scored runs, gathered into arrays."""

import math
from array import array
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hone_select.analysis.history import History
from hone_select.analysis.simulation import Floats, Pools
from hone_select.decide.ranking import lot_of
from hone_select.decide.totals import to_units
from hone_select.model.evidence import Call, mean_value
from hone_select.model.run import Run
from hone_select.model.settings import Settings

NOT_FULLY_SCORED = "not fully scored"


class Prices(NamedTuple):
    unit: str
    per_call: Floats
    """By scorer."""


class _Row(NamedTuple):
    number: int
    draws: list[list[Call]]
    rejected_at: int


def gather(history: History, settings: Settings) -> tuple[Pools, Prices]:
    """Runs that cannot be used are counted in `history.left_out`."""
    numbers, seen = array("d"), set()
    tasks: list[str] = []
    spent = {name: defaultdict[str, float](float) for name in settings.scorers}
    for run in history.runs():
        rows = _rows(run, settings)
        if rows is None or len(rows) < 2:
            history.left_out[
                NOT_FULLY_SCORED if rows is None else "with nothing to choose from"
            ] += 1
            continue
        identity = hash((run.setup.task_id, *(run.draft(row.number)["id"] for row in rows)))
        if identity in seen:
            history.left_out["with the task and candidates of a later one"] += 1
            continue
        seen.add(identity)
        labels = history.labels_of(run)
        for index, draws, rejected_at in rows:
            values = (mean_value(calls) for calls in draws)
            numbers.extend((len(tasks), rejected_at, labels.get(index, math.nan)))
            numbers.extend(math.nan if value is None else value for value in values)
            numbers.extend(map(len, draws))
        for column, own in enumerate(spent.values()):
            calls = [call for row in rows for call in row.draws[column]]
            own["calls"] += len(calls)
            own["usd"] += sum(call.usd or 0 for call in calls)
            own["seconds"] += sum(call.seconds for call in calls)
        tasks.append(run.setup.task_id)
    width = len(settings.scorers)
    table = np.array(numbers).reshape(-1, 3 + 2 * width)
    pools = Pools(
        pool=table[:, 0].astype(np.intp),
        rejected_at=table[:, 1].astype(np.intp),
        labels=table[:, 2],
        values=table[:, 3 : 3 + width],
        draws=table[:, 3 + width :],
        # Task ids are hashes, so this order owes nothing to when a task was run.
        task=np.unique(tasks, return_inverse=True)[1],
    )
    return pools, _prices(settings, spent)


def _rows(run: Run, settings: Settings) -> list[_Row] | None:
    """Each candidate past the gates, by lot; None if one lacks a score that it would be given."""
    assert run.decision is not None
    rows = []
    for standing in run.decision.ranking:
        if standing.fate in ("unreached", "surplus") or run.decision.status == "fallback":
            return None
        if standing.level is not None:
            draws = {name: run.draws(name, standing.index) for name in settings.scorers}
            if (rejected_at := _rejected_at(settings, draws)) is None:
                return None
            rows.append(_Row(standing.index, list(draws.values()), rejected_at))
    return sorted(rows, key=lambda row: lot_of(run.setup.task_id, run.draft(row.number)["id"]))


def _rejected_at(settings: Settings, draws: dict[str, list[Call]]) -> int | None:
    for level, stage in enumerate(settings.stages):
        if not all(draws[spec.name] for spec in stage.scorers):
            return None
        for spec in stage.scorers:
            floor = settings.floor_of(spec.name)
            if floor is None and settings.missing != "reject":
                continue
            unit = to_units({0: mean_value(draws[spec.name])}, spec.scale)[0]
            if settings.missing == "reject" if unit is None else floor is not None and unit < floor:
                return level
    return len(settings.stages)


def _prices(settings: Settings, spent: Mapping[str, Mapping[str, float]]) -> Prices:
    """In the first unit that the judge has a price in."""

    def recorded(unit: str) -> list[float]:
        return [own[unit] / (own["calls"] or 1) for own in spent.values()]

    judges = len(settings.stages[-1].scorers)
    declared = [spec.cost for spec in settings.scorers.values()]
    for unit, prices in (("usd", recorded("usd")), ("cost", declared)):
        if any(prices[-judges:]):
            return Prices(unit, np.array(prices, float))
    # Quicker calls than this are mostly the noise of the clock.
    if sum(recorded("seconds")[-judges:]) > 0.01:
        return Prices("seconds", np.array(recorded("seconds")))
    return Prices("calls", np.ones(len(declared)))
