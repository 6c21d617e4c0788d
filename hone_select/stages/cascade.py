"""Cascade: score from cheap to expensive, cutting between the stages."""

from collections.abc import Sequence

from hone_select.decide.racing import in_contention
from hone_select.decide.ranking import Entrant, cut
from hone_select.model.evidence import Job
from hone_select.model.settings import Spec
from hone_select.stages.aggregate import aggregate, draws_of, shortfalls, totalled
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
    """Draw again and again, each time for those whose place is still in doubt."""
    most = max(spec.samples for spec in noisy)
    draws = {entrant.number: 1 for entrant in entrants}
    while due := [e.number for e in _in_doubt(board, level, entrants, noisy, draws)]:
        groups = [
            [
                Job(spec.name, (index,), draws[index])
                for spec in noisy
                if draws[index] < spec.samples
            ]
            for index in due
            if draws[index] < most
        ]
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
    draws: dict[int, int],
) -> Sequence[Entrant]:
    settings = board.settings
    # A threshold is no race, and relative scores have no scale to take a margin of.
    if settings.policy == "first_above" or any(isinstance(spec.scale, str) for spec in noisy):
        return entrants
    ranked = [e for e in totalled(board, level, entrants) if not shortfalls(board, level, e)]
    weights = board.weights(level)
    if not weights:
        return []
    is_last = level == len(settings.stages) - 1
    keep_top = settings.stages[level].keep_top
    contenders = in_contention(
        ranked,
        draws,
        places=1 if is_last and settings.policy == "argmax" else keep_top or 1,
        noisy_share=sum(weights.get(spec.name, 0) for spec in noisy) / sum(weights.values()),
        tie_margin=settings.tie_margin if is_last else 0,
    )
    # A score that is missing gets a second draw, in case the first was bad luck.
    unlucky = [
        entrant
        for entrant in ranked
        if draws[entrant.number] == 1
        and entrant not in contenders
        and any(not draws_of(board, spec, entrant.number)[0].ok for spec in noisy)
    ]
    return contenders + unlucky
