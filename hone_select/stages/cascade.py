"""Cascade: score from cheap to expensive, cutting between the stages."""

from collections.abc import Iterator, Mapping, Sequence

from hone_select.decide.racing import in_contention, margin_after
from hone_select.decide.ranking import Entrant, cut, within
from hone_select.model.evidence import Job
from hone_select.model.settings import Settings, Spec
from hone_select.stages.aggregate import aggregate, shortfalls, totalled
from hone_select.stages.board import Board


def cascade(
    board: Board, entrants: list[Entrant], *, lenient: bool = False, level: int = 0
) -> list[Entrant]:
    """The finalists, best first. Everyone else is dropped from the board with a reason."""
    if level == len(board.settings.stages) or not entrants:
        return entrants
    finished, unreached = _score(board, level, entrants)
    waiting = aggregate(board, level, finished, lenient=lenient) if finished else []
    stage = board.settings.stages[level]
    finalists: list[Entrant] = []
    # If all who went on drop out later, the next ones at the cut move up.
    while waiting and not finalists:
        kept, waiting = cut(waiting, stage.keep_top, stage.keep_margin)
        finalists = cascade(board, kept, lenient=lenient, level=level + 1)
    for entrant in waiting:
        board.drop(entrant, "cut")
    if not finalists and level > 0:
        # The budget let this stage finish nobody who can win, so the previous ranking decides.
        return unreached
    for entrant in unreached:
        why = f"the {board.budget_stop} budget ran out before stage {level + 1} scored it"
        board.drop(entrant, "unreached", why)
    return finalists


def _score(
    board: Board, level: int, entrants: Sequence[Entrant]
) -> tuple[list[Entrant], list[Entrant]]:
    """Those whom every scorer of the stage was asked about, and those the budget left out."""
    scorers = board.settings.stages[level].scorers
    groups = [[Job(spec.name, (entrant.number,)) for spec in scorers] for entrant in entrants]
    board.ask(groups)
    finished: list[Entrant] = []
    unreached: list[Entrant] = []
    for entrant, group in zip(entrants, groups, strict=True):
        stopped = board.budget_stop and any(board.answers[job].stopped for job in group)
        (unreached if stopped else finished).append(entrant)
    if finished and (noisy := [spec for spec in scorers if spec.samples > 1]):
        _race(board, level, finished, noisy)
    return finished, unreached


def _race(board: Board, level: int, entrants: Sequence[Entrant], noisy: Sequence[Spec]) -> None:
    """Draw again and again, each time for those whose fate is still in doubt."""
    draws = {entrant.number: 1 for entrant in entrants}
    while True:
        due = dict.fromkeys(e.number for e in _in_doubt(board, level, entrants, noisy, draws))
        wanted = ([Job(s.name, (i,), draws[i]) for s in noisy if draws[i] < s.samples] for i in due)
        groups = [group for group in wanted if group]
        board.ask(groups)
        if not groups or any(board.answers[job].stopped for group in groups for job in group):
            return
        for group in groups:
            draws[group[0].on[0]] += 1


def _in_doubt(
    board: Board,
    level: int,
    entrants: Sequence[Entrant],
    noisy: Sequence[Spec],
    draws: Mapping[int, int],
) -> Iterator[Entrant]:
    settings = board.settings
    # A threshold is no race, and relative scores have no scale to take a margin of.
    if settings.policy == "first_above" or any(isinstance(spec.scale, str) for spec in noisy):
        yield from entrants
        return
    everyone = totalled(board, level, entrants)
    ranked = [e for e in everyone if e.total is not None and not shortfalls(board, level, e)]
    weights = board.weights(level)
    noisy_share = sum(weights.get(s.name, 0) for s in noisy) / (sum(weights.values()) or 1)
    places, slack = _finish_line(settings, level, len(everyone))
    margins = {index: slack + noisy_share * margin_after(count) for index, count in draws.items()}
    yield from in_contention(ranked, margins, places)
    for entrant in everyone:
        index = entrant.number
        matters = len(ranked) < places or within(entrant, ranked[places - 1], margins[index])
        for spec in noisy:
            unit, floor = entrant.units[spec.name], settings.floor_of(spec.name)
            if unit is None:
                if draws[index] == 1:  # One failure may be bad luck.
                    yield entrant
            elif matters and floor is not None and abs(unit - floor) <= margin_after(draws[index]):
                yield entrant


def _finish_line(settings: Settings, level: int, entrants: int) -> tuple[int, float]:
    """How many places a stage's race is for, and how far behind them still counts as level."""
    stage = settings.stages[level]
    is_last = level == len(settings.stages) - 1
    if is_last and settings.policy == "argmax":
        return 1, settings.tie_margin
    if stage.keep_top is None and settings.policy == "cheapest_passing":
        return entrants, 0
    return stage.keep_top or 1, stage.keep_margin or 0
