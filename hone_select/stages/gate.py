"""Gate: apply the hard rules, then set near-duplicates aside."""

from collections.abc import Sequence

from hone_select.decide.ranking import Entrant
from hone_select.model.evidence import Call, Job
from hone_select.model.settings import OUTPUT_SCHEMA, Spec
from hone_select.model.wording import clipped, numbered
from hone_select.stages.board import Board


def gate(board: Board, entrants: list[Entrant]) -> list[Entrant]:
    """Those that passed every gate and are not a near-duplicate of another that did."""
    if not entrants or not (board.settings.gates or board.settings.embedder):
        return entrants

    def work() -> list[Entrant]:
        passing = entrants
        for spec in cheapest_first(board.settings.gates):
            passing = _apply(board, spec.name, passing)
        return _without_near_duplicates(board, passing)

    return board.step("gate", work, lambda passed: f"{len(passed)} of {len(entrants)} go on")


def cheapest_first(gates: Sequence[Spec]) -> list[Spec]:
    """The schema leads, so that the other gates can rely on the shape of the data."""
    return sorted(
        gates, key=lambda g: (g.name != OUTPUT_SCHEMA, g.cost, g.usd or 0, g.remote, bool(g.model))
    )


def why_not_passed(call: Call) -> str:
    if call.stopped:
        return f"gate {call.component} was not run: the {call.stopped} budget ran out"
    if call.error:
        return f"gate {call.component} gave no verdict: {clipped(call.error, 300)}"
    return f"failed gate {call.component}" + (
        f": {clipped(call.reason, 300)}" if call.reason else ""
    )


def _apply(board: Board, name: str, entrants: list[Entrant]) -> list[Entrant]:
    jobs = [Job(name, (entrant.number,)) for entrant in entrants]
    board.ask([job] for job in jobs)
    passing = []
    for entrant, job in zip(entrants, jobs, strict=True):
        call = board.answers[job]
        if call.value is True:
            passing.append(entrant)
        elif call.ok:
            board.drop(entrant, "rejected", why_not_passed(call), [name])
        else:
            board.drop(entrant, "unverified", why_not_passed(call))
    return passing


def _without_near_duplicates(board: Board, entrants: list[Entrant]) -> list[Entrant]:
    embedder = board.settings.embedder
    if embedder is None or len(entrants) < 2:
        return entrants
    call = board.answer(Job(embedder.name, tuple(entrant.number for entrant in entrants)))
    if call.error:
        board.warn(
            f"near-duplicates were kept, as {embedder.name} failed: {clipped(call.error, 300)}"
        )
    for position, twin, similarity in call.value or ():
        why = f"near-duplicate of {numbered(entrants[twin].number)} (similarity {similarity:.2f})"
        board.drop(entrants[position], "near_duplicate", why)
    return [entrant for entrant in entrants if entrant.number not in board.left]
