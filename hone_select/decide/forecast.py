"""How many calls each component gets, known before any is made."""

from hone_select.decide.ranking import MOST_NEAR_TIES
from hone_select.model.settings import Settings


def usual_calls(settings: Settings, count: int) -> dict[str, int]:
    """After `count` candidates are made, if all pass, no call fails and there is no near-tie."""
    calls = dict.fromkeys((spec.name for spec in settings.gates), count)
    if settings.embedder is not None:
        calls[settings.embedder.name] = int(count > 1)
    for stage in settings.stages:
        calls |= dict.fromkeys((spec.name for spec in stage.scorers), count)
        count = min(count, stage.keep_top or count)
    if settings.pairwise is not None:
        calls[settings.pairwise.name] = _judge_calls(settings, count, near_ties=1)
    return calls


def most_calls(settings: Settings, count: int) -> dict[str, int]:
    """The same at worst, with every extra at a cut, every draw and every match, but no retry."""
    calls = usual_calls(settings, count)
    for level, stage in enumerate(settings.stages):
        calls |= {spec.name: count * spec.samples for spec in stage.scorers}
        later = (spec.name for after in settings.stages[level + 1 :] for spec in after.scorers)
        # Where finalists can drop out, everyone who was cut may move up in turn.
        if not any(settings.missing == "reject" or settings.floor_of(name) for name in later):
            count = min(count, 2 * (stage.keep_top or count))
    if settings.pairwise is not None:
        calls[settings.pairwise.name] = _judge_calls(settings, count, 2 * MOST_NEAR_TIES - 1)
    return calls


def _judge_calls(settings: Settings, finalists: int, near_ties: int) -> int:
    if settings.policy == "judge_pick":
        return int(finalists > 1)
    if settings.policy == "pairwise_tournament":
        return 2 * max(finalists - 1, 0)
    close = min(finalists, near_ties)
    return close * (close - 1)
