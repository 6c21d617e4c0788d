"""Aggregate: turn one stage's scores into a ranking, and apply the floors."""

from collections.abc import Iterator, Mapping, Sequence

from hone_select.decide.ranking import Entrant, rank
from hone_select.decide.totals import mean, to_units, total_of
from hone_select.model.evidence import Call, Job, mean_value
from hone_select.model.settings import Spec
from hone_select.model.wording import apart, clipped
from hone_select.stages.board import Board


def draws_of(board: Board, spec: Spec, index: int) -> list[Call]:
    draws = []
    for sample in range(spec.samples):
        call = board.answers.get(Job(spec.name, (index,), sample))
        if call is None or call.stopped:
            break
        draws.append(call)
    return draws


def totalled(board: Board, level: int, entrants: Sequence[Entrant]) -> list[Entrant]:
    """The entrants ranked by everything known of them up to this stage."""
    units = {entrant.number: dict(entrant.units) for entrant in entrants}
    for spec in board.settings.stages[level].scorers:
        values = {index: mean_value(draws_of(board, spec, index)) for index in units}
        column = to_units(values, spec.scale)
        for index, unit in column.items():
            units[index][spec.name] = unit
        board.asked_scorers[spec.name] = None
        if (peer_mean := mean(column.values())) is not None:
            board.peer_means[spec.name] = peer_mean
    weights, missing = board.weights(level), board.settings.missing
    return rank(
        Entrant(index, lot, level, *total_of(own, weights, board.peer_means, missing), own)
        for (index, lot, *_), own in zip(entrants, units.values(), strict=True)
    )


def shortfalls(board: Board, level: int, entrant: Entrant) -> Mapping[str, str]:
    """Why this stage's scores reject the entrant, by scorer. Empty if they do not."""
    settings = board.settings
    if settings.floor is None and settings.missing != "reject":
        return {}
    return dict(_shortfalls(board, level, entrant))


def _shortfalls(board: Board, level: int, entrant: Entrant) -> Iterator[tuple[str, str]]:
    for spec in board.settings.stages[level].scorers:
        unit, floor = entrant.units[spec.name], board.settings.floor_of(spec.name)
        if unit is None and board.settings.missing == "reject":
            error = clipped(draws_of(board, spec, entrant.number)[-1].error or "", 300)
            yield spec.name, f"{spec.name} is missing, which rejects: {error}"
        elif unit is not None and floor is not None and unit < floor:
            yield (
                spec.name,
                "{} is {}, under the floor of {}".format(spec.name, *apart(unit, floor)),
            )


def aggregate(
    board: Board, level: int, entrants: Sequence[Entrant], *, lenient: bool
) -> list[Entrant]:
    """The ranking after a stage, without those that it rejects unless `lenient`."""

    def work() -> list[Entrant]:
        ranked = []
        for entrant in totalled(board, level, entrants):
            if not lenient and (reasons := shortfalls(board, level, entrant)):
                board.drop(entrant, "rejected", "; ".join(reasons.values()), reasons)
            else:
                ranked.append(entrant)
        return ranked

    def describe(ranked: list[Entrant]) -> str:
        best = ranked[0].total if ranked else None
        return f"{len(ranked)} of {len(entrants)} ranked" + (
            "" if best is None else f", best total {best:.2f}"
        )

    name = "aggregate" if len(board.settings.stages) == 1 else f"aggregate stage {level + 1}"
    return board.step(name, work, describe)
