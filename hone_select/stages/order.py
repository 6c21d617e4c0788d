"""The order of the stages under each policy."""

from hone_select.decide.ranking import Entrant, rank
from hone_select.decide.spend import spend_order
from hone_select.model.decision import Decision
from hone_select.model.evidence import Call
from hone_select.model.run import Setup
from hone_select.model.wording import clipped
from hone_select.stages.aggregate import draws_of, totalled
from hone_select.stages.board import Board, Evidence
from hone_select.stages.cascade import cascade
from hone_select.stages.escalate import Pick, ask_person, escalate
from hone_select.stages.fallback import fall_back
from hone_select.stages.gate import gate
from hone_select.stages.generate import all_indexes, generate, has_ended, wave_size
from hone_select.stages.select import select


def decide(setup: Setup, evidence: Evidence) -> Decision:
    """Run a whole selection. The same setup and answers always give the same decision."""
    board = Board(setup, evidence)
    if board.settings.policy == "first_above":
        pick = _first_above(board)
    else:
        pick = _pick(board, cascade(board, gate(board, generate(board, all_indexes(board)))))
    if pick is None and (fallback := fall_back(board)):
        return select(board, *fallback)
    return select(board, pick, None)


def _pick(board: Board, finalists: list[Entrant]) -> Pick | None:
    policy = board.settings.policy
    scored = any(entrant.total is not None for entrant in finalists)
    # A judge that picks by itself needs no scores; any other winner must have one.
    if board.settings.stages and not scored and policy not in ("pairwise_tournament", "judge_pick"):
        for entrant in finalists:
            board.drop(entrant, "unscorable", _why_unscorable(board, entrant))
        return None
    if not finalists:
        return None
    if policy == "cheapest_passing":
        return _cheapest(board, finalists, scored)
    return ask_person(board, escalate(board, finalists))


def _why_unscorable(board: Board, entrant: Entrant) -> str:
    calls = (
        call
        for name in entrant.units
        for call in draws_of(board, board.settings.scorers[name], entrant.number)[-1:]
    )
    errors = [f"{call.component}: {clipped(call.error, 200)}" for call in calls if call.error]
    return "nothing scored it" + (f" ({'; '.join(errors)})" if errors else "")


def _cheapest(board: Board, finalists: list[Entrant], scored: bool) -> Pick:
    order = sorted(
        finalists,
        key=lambda e: (scored and e.total is None, spend_order(board.generations[e.number])),
    )
    spent = {e.number: _spend_text(board.generations[e.number]) for e in order}
    why = f"the cheapest of {len(order)} passing ({spent[order[0].number]})"
    return Pick(order, why, lost={i: f"passed, but spent {text}" for i, text in spent.items()})


def _spend_text(call: Call) -> str:
    parts = ["unknown money" if call.usd is None else f"${call.usd:.4g}"]
    parts += [] if call.tokens is None else [f"{call.tokens:,} tokens"]
    parts += [f"cost {call.cost:g}"] if call.cost else []
    return ", ".join([*parts, f"{call.seconds:.2g} s"])


def _first_above(board: Board) -> Pick | None:
    indexes, size = all_indexes(board), wave_size(board)
    finalists: list[Entrant] = []
    for start in indexes[::size]:
        wave = indexes[start : start + size]
        # By index, so that a short budget goes to the one that would win at any concurrency.
        arrivals = cascade(board, gate(board, sorted(generate(board, wave))))
        finalists += arrivals
        if reached := [entrant for entrant in arrivals if _reaches_threshold(board, entrant)]:
            return _first_to_reach(board, min(reached), finalists)
        if has_ended(board, wave.stop):
            break
    pick = _pick(board, _ranked_together(board, finalists))
    if pick is not None:
        board.warn(
            f"no candidate reached the threshold of {board.settings.threshold:g} "
            "with every score present, so the best one won"
        )
    return pick


def _reaches_threshold(board: Board, entrant: Entrant) -> bool:
    threshold = board.settings.threshold
    if threshold is None:
        return True
    present = sum(unit is not None for unit in entrant.units.values())
    complete = present == len(board.settings.scorers)
    return complete and entrant.total is not None and entrant.total >= threshold


def _first_to_reach(board: Board, winner: Entrant, finalists: list[Entrant]) -> Pick:
    for entrant in finalists:
        if entrant.number > winner.number:
            board.drop(entrant, "surplus", "made alongside an earlier one that was good enough")
    earlier = _ranked_together(board, [e for e in finalists if e.number < winner.number])
    threshold = board.settings.threshold
    if threshold is None:
        return Pick([winner], "the first to pass the gates")
    why = f"the first to reach the threshold of {threshold:g}, with {winner.total:.2f}"
    short = f"did not reach the threshold of {threshold:g} with every score present"
    return Pick([winner, *earlier], why, lost={entrant.number: short for entrant in earlier})


def _ranked_together(board: Board, finalists: list[Entrant]) -> list[Entrant]:
    """Each wave had only its own peers; the ranking must not depend on the size of a wave."""
    deepest = max((e.level for e in finalists if e.level is not None), default=None)
    if deepest is None:
        return rank(finalists)
    for entrant in finalists:
        if entrant.level != deepest:
            board.drop(entrant, "unreached", f"the {board.budget_stop} budget ran out on it")
    ranked = [entrant for entrant in finalists if entrant.level == deepest]
    for level in range(deepest + 1):
        ranked = totalled(board, level, ranked)
    return ranked
