"""The cheapest cuts, and the weights for them, that keep the quality of judging everyone."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from hone_select.analysis.curve import Point, Trial
from hone_select.analysis.estimates import FEWEST_TASKS
from hone_select.analysis.history import History
from hone_select.analysis.pools import gather
from hone_select.analysis.simulation import Keeps
from hone_select.analysis.yardstick import Yardstick
from hone_select.errors import ConfigError, UnknownRunError
from hone_select.model.record import Record
from hone_select.model.settings import Settings
from hone_select.model.wording import counted, listed
from hone_select.store.location import StoreName

if TYPE_CHECKING:
    from hone_select.selector import Selector

QUALITY_TO_KEEP = 0.95
LEAST_SAVING = 0.25
"""A cut that saves less of what follows the first stage is not worth its risk."""


class Tuning(Record):
    name: str
    verdict: Literal["cut", "do not cut", "too few runs"]
    reason: str
    stages: list[list[str]]
    keep_top: Keeps
    """For each stage but the last."""
    weights: dict[str, float]
    own_weights: dict[str, float]
    quality: float
    """The share that was to be kept."""
    curve: list[Point] = []
    """Cheapest first; the last judges everyone."""
    cost_unit: str = "cost"
    runs: int = 0
    tasks: int = 0
    labelled_tasks: int = 0
    left_out: dict[str, int] = {}
    cautions: list[str] = []
    tuned: Any = Field(exclude=True, repr=False)

    @property
    def selector(self) -> "Selector":
        """With these settings. If there were too few runs, the one that was given."""
        selector: Selector = self.tuned
        return selector

    @property
    def chosen(self) -> Point | None:
        return next((point for point in self.curve if point.keep_top == self.keep_top), None)

    def explain(self) -> str:
        """What `hone-select tune` prints."""
        from hone_select.analysis.sheets.tuning import tuning_sheet

        return tuning_sheet(self).as_text()


def tune(
    selector: "Selector", *, store: StoreName = None, quality: float = QUALITY_TO_KEEP
) -> Tuning:
    """Recommend `keep_top` and weights from the selector's fully scored runs and their labels.

    The stages stay in their order, and the last one is the judge. `quality` is the share to keep
    of the gain over a random pick that judging everyone brings.
    """
    settings = _tunable(selector, quality)
    own = {name: settings.weight_of(name) for name in settings.scorers}
    known: dict[str, Any] = {
        "name": settings.name,
        "stages": [[spec.name for spec in stage.scorers] for stage in settings.stages],
        "own_weights": own,
        "quality": quality,
    }
    try:
        history = History(settings.name, store, like=settings)
    except UnknownRunError as error:
        return _too_few(selector, known | {"cautions": [str(error)]})
    pools, prices = gather(history, settings)
    known |= {"runs": pools.count, "tasks": len(set(pools.task)), "left_out": history.left_out}
    if known["tasks"] < FEWEST_TASKS:
        return _too_few(selector, known)

    yardstick = Yardstick(pools, settings)
    trial = Trial(pools, settings, yardstick, prices)
    curve, weights = trial.curve(), own
    point = _cheapest(curve, quality)
    other_curve = trial.curve(yardstick.held_out_weights)
    if _is_better(other := _cheapest(other_curve, quality), point, quality):
        curve, point = other_curve, other
        weights = dict(zip(own, yardstick.weights.tolist(), strict=True))
    if point is not None and 0 < point.quality.value < quality:
        # The weights are what falls short of the judge, so ask only what a cut would add to that.
        point = _cheapest(curve, quality * point.quality.value)
    keeps = point.keep_top if point else (None,) * (len(settings.stages) - 1)
    stages = [
        dataclasses.replace(stage, keep_top=keep, keep_margin=keep and stage.keep_margin)
        for stage, keep in zip(selector.stages, keeps, strict=False)
    ]
    return Tuning(
        **known,
        verdict="cut" if any(keeps) else "do not cut",
        reason=_reason(curve, point, quality, known["stages"]),
        keep_top=keeps,
        weights=weights,
        curve=_worth_showing(curve, point),
        cost_unit=prices.unit,
        labelled_tasks=yardstick.labelled_tasks,
        cautions=list(_cautions(settings, yardstick, point, quality)),
        tuned=selector.replace(
            stages=[*stages, selector.stages[-1]],
            weights=settings.weights if weights is own else weights,
        ),
    )


def _tunable(selector: "Selector", quality: float) -> Settings:
    settings = getattr(selector, "settings", None)
    if not isinstance(settings, Settings):
        raise ConfigError(f"tune({selector!r}): give it the Selector itself, not its name")
    owner = f"tune({settings.name!r})"
    if not isinstance(quality, int | float) or not 0 < quality <= 1:
        raise ConfigError(f"{owner}: quality={quality!r}: make it a share, such as 0.95")
    if not settings.stages:
        raise ConfigError(f"{owner}: it has no scorers to weigh or cut by: give it stages=")
    if settings.policy in ("first_above", "cheapest_passing"):
        raise ConfigError(
            f"{owner}: policy={settings.policy!r} does not look for the best total, so there is "
            "nothing to tune: use `replay` to try other thresholds and floors"
        )
    return settings


def _too_few(selector: "Selector", known: dict[str, Any]) -> Tuning:
    return Tuning(
        **known,
        verdict="too few runs",
        reason=f"it takes fully scored runs of {FEWEST_TASKS} tasks, and the store has "
        f"{known.get('tasks', 0)}",
        keep_top=tuple(stage.keep_top for stage in selector.stages[:-1]),
        weights=known["own_weights"],
        tuned=selector,
    )


def _cheapest(curve: list[Point], quality: float) -> Point | None:
    """The cheapest cut that is good enough, or else no cut."""
    good = (p for p in curve if p.quality.value >= quality and round(p.saving, 9) >= LEAST_SAVING)
    return next(good, curve[-1] if curve else None)


def _is_better(other: Point | None, own: Point | None, quality: float) -> bool:
    """The user's weights stay unless others are cheaper, or better by more than is tolerated."""
    if other is None or own is None:
        return False
    if other.cost != own.cost:
        return other.cost < own.cost
    return other.quality.value - own.quality.value > max(1 - quality, 1 - QUALITY_TO_KEEP)


def _worth_showing(curve: list[Point], chosen: Point | None) -> list[Point]:
    """With several cuts, only the settings that no cheaper one beats."""
    if not curve or len(curve[0].keep_top) < 2:
        return curve
    shown = curve[:1]
    for point in curve[1:]:
        if point in (chosen, curve[-1]) or point.quality.value > shown[-1].quality.value:
            shown.append(point)
    return shown


def _reason(
    curve: list[Point], point: Point | None, quality: float, stages: list[list[str]]
) -> str:
    if point is None:
        return "judging everyone does no better than a random pick here: audit the scorers first"
    if len(stages) == 1:
        return "there is one stage; to save calls, move the dearest scorer to a stage of its own"
    if not any(point.keep_top):
        return (
            f"no cut by {listed(name for stage in stages[:-1] for name in stage)} saves "
            f"{LEAST_SAVING:.0%} of the judging and keeps {quality:.0%} of the quality"
        )
    return (
        f"{point.judge_calls:.3g} calls of {listed(stages[-1])} a run instead of "
        f"{curve[-1].judge_calls:.3g} keep {point.quality.value:.0%} of the quality"
    )


def _cautions(
    settings: Settings, yardstick: Yardstick, point: Point | None, quality: float
) -> Iterator[str]:
    if not yardstick.uses_labels:
        labelled = yardstick.labelled_tasks
        lack = f"only {counted(labelled, 'task')} labelled" if labelled else "no labels"
        yield (
            f"with {lack}, quality means agreeing with the judge; label {FEWEST_TASKS} tasks or "
            "more to learn whether the judge is right"
        )
    if point is not None and point.quality.value < quality:
        yield (
            f"with or without a cut, these weights keep under {quality:.0%} of what the last stage "
            "would gain alone: if the earlier scorers are only there to cut, weigh them less"
        )
    if point is not None and any(point.keep_top) and not point.quality.is_above(0.8):
        yield f"the quality kept may be as low as {point.quality.low:.0%}: more runs would tell"
    if settings.pairwise is not None:
        yield f"the curve follows the totals alone, without {settings.pairwise.name}"
