"""Fallback: a flagged winner, for selectors that prefer one to none."""

from dataclasses import replace

from hone_select.decide.ranking import Entrant, rank
from hone_select.model.decision import Standing
from hone_select.model.evidence import Job
from hone_select.model.settings import OUTPUT_SCHEMA
from hone_select.stages.aggregate import shortfalls
from hone_select.stages.board import Board
from hone_select.stages.cascade import cascade
from hone_select.stages.escalate import Pick, by_rank
from hone_select.stages.gate import cheapest_first, why_not_passed


def fall_back(board: Board) -> tuple[Pick, tuple[str, ...]] | None:
    """The fallback winner and what it failed, if there is one. All others stay where they are."""
    if board.settings.fallback == "first_valid":
        return _first_valid(board)
    if board.settings.fallback == "best_rejected":
        return _best_rejected(board)
    return None


def _passed(board: Board, gate: str, index: int) -> bool:
    call = board.answers.get(Job(gate, (index,)))
    return call is not None and call.value is True


def _eligible(board: Board) -> dict[int, tuple[Entrant, Standing]]:
    has_schema = any(spec.name == OUTPUT_SCHEMA for spec in board.settings.gates)
    return {
        index: (entrant, standing)
        for index, (entrant, standing) in sorted(board.left.items())
        if standing.fate not in ("surplus", "near_duplicate")
        and (not has_schema or _passed(board, OUTPUT_SCHEMA, index))
    }


def _first_valid(board: Board) -> tuple[Pick, tuple[str, ...]] | None:
    for index, (entrant, standing) in _eligible(board).items():
        if all(_passed(board, spec.name, index) for spec in board.settings.gates):
            why = f"the first that passed the gates, although {standing.why}"
            return Pick([entrant], why), standing.failed
    return None


def _best_rejected(board: Board) -> tuple[Pick, tuple[str, ...]] | None:
    eligible = _eligible(board)
    if not eligible:
        return None
    entrants = rank(map(board.entrant, eligible))
    gates = [spec.name for spec in cheapest_first(board.settings.gates)]

    def count_failures() -> dict[int, list[str]]:
        # Gating stopped at each first failure, so the other verdicts are still to be had.
        for name in gates:
            board.ask([Job(name, (entrant.number,))] for entrant in entrants)
        return {i: [name for name in gates if not _passed(board, name, i)] for i in eligible}

    failures = board.step("fallback", count_failures, lambda f: f"{len(f)} reconsidered")
    fewest = min(map(len, failures.values()))
    best = [entrant for entrant in entrants if len(failures[entrant.number]) == fewest]
    finalists = cascade(board, best, lenient=True) or best
    # The others keep the reason they were rejected for, beside the scores they have now.
    rescored = {index: entrant for index, (entrant, _) in board.left.items()}
    rescored |= {entrant.number: entrant for entrant in finalists}
    for index, (_, standing) in eligible.items():
        board.drop(rescored[index], standing.fate, standing.why, standing.failed)

    winner = finalists[0]
    calls = [board.answers[Job(name, (winner.number,))] for name in failures[winner.number]]
    reasons = {call.component: why_not_passed(call) for call in calls}
    for level in range(0 if winner.level is None else winner.level + 1):
        reasons |= shortfalls(board, level, winner)
    faults = "; ".join(reasons.values()) or "it has no score"
    pick = by_rank(board, finalists)
    why = f"the best of those that could not win ({faults})"
    return replace(pick, order=[winner], why=why, lost={}), tuple(reasons)
