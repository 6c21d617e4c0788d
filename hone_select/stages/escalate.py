"""Escalate: let a judge, and then perhaps a person, reorder the finalists."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hone_select.decide.cautions import position_bias
from hone_select.decide.matches import challenge, knockout, match_of, not_beaten_by
from hone_select.decide.ranking import MOST_NEAR_TIES, Entrant, lot_of, too_close, within
from hone_select.decide.totals import bounds_of
from hone_select.model.decision import Match
from hone_select.model.evidence import Job, score_of
from hone_select.model.settings import PERSON
from hone_select.model.wording import apart, clipped, counted, listed, numbered
from hone_select.stages.aggregate import draws_of
from hone_select.stages.board import Board


@dataclass(frozen=True)
class Pick:
    """The finalists in their final order, and why the first is first."""

    order: Sequence[Entrant]
    why: str
    matches: Sequence[Match] = ()
    unsettled: Sequence[int] = ()
    tiebreak: str | None = None
    lost: dict[int, str] = field(default_factory=dict)
    """Why others lost, where it was not simply a lower total."""


def by_rank(board: Board, ranked: Sequence[Entrant]) -> Pick:
    """The ranking as it stands."""
    leader = ranked[0]
    if len(ranked) == 1:
        total = "" if leader.total is None else f", with a total of {leader.total:.2f}"
        return Pick(ranked, f"the only finalist{total}")
    near = ranked[1:MOST_NEAR_TIES]
    close = [e.number for e in near if within(e, leader, board.settings.tie_margin)]
    runner_up = ranked[1]
    if leader.total is not None and runner_up.total != leader.total:
        if runner_up.total is None:
            return Pick(ranked, f"the only finalist with a score, at {leader.total:.2f}")
        why = "highest total, {} against {}".format(*apart(leader.total, runner_up.total))
        return Pick(ranked, why, unsettled=close)
    tied = [entrant for entrant in ranked[1:] if entrant.total == leader.total]
    rule = "lot (a hash of task and candidate)"
    if leader.observed > runner_up.observed:
        rule = "the share of its scores present"
    who = numbered(runner_up.number) if len(tied) == 1 else f"{len(tied)} others"
    level = "level" if leader.total is None else f"tied at {leader.total:.2f}"
    why = f"{level} with {who}, decided by {rule}"
    lost = {e.number: f"{level} with the winner, and lost the tiebreak" for e in tied}
    return Pick(ranked, why, unsettled=close, tiebreak=rule, lost=lost)


def escalate(board: Board, ranked: Sequence[Entrant]) -> Pick:
    """The pick of the policy's judge, if it has one and there is something to ask."""
    judge = board.settings.pairwise
    if judge is None or len(ranked) < 2:
        return by_rank(board, ranked)

    def work() -> Pick:
        if board.settings.policy == "judge_pick":
            return _list_pick(board, judge.name, ranked)
        return _matches(board, judge.name, ranked)

    def describe(pick: Pick) -> str:
        if board.settings.policy == "judge_pick":
            return f"{judge.name} read {len(ranked)} finalists"
        unsettled = sum(not match.settled for match in pick.matches)
        return f"{counted(len(pick.matches), 'match', 'matches')}, {unsettled} unsettled"

    return board.step("escalate", work, describe)


def ask_person(board: Board, pick: Pick) -> Pick:
    """Put an unsettled tie to a person, if the selector opted in. No answer changes nothing."""
    if board.settings.ask_person_seconds is None or not pick.unsettled:
        return pick
    tied = _shuffled(board, [pick.order[0].number, *pick.unsettled])
    call = board.answer(Job(PERSON, tied))
    if not call.ok:
        board.warn(f"no person settled the tie, so the ranking stands: {call.error or 'no time'}")
        return pick
    chosen = tied[call.value]
    return replace(
        pick,
        order=_moved_up(pick.order, [chosen]),
        why=f"a person chose it from {len(tied)} that were tied",
        unsettled=(),
        tiebreak="a person",
        lost=pick.lost | {index: f"a person chose {numbered(chosen)}" for index in tied},
    )


def _shuffled(board: Board, indexes: Sequence[int]) -> tuple[int, ...]:
    salt = f"{board.setup.seed}:{board.setup.task_id}"
    return tuple(sorted(indexes, key=lambda index: lot_of(salt, board.id_of(index))))


def _moved_up(ranked: Sequence[Entrant], first: Sequence[int]) -> list[Entrant]:
    place = {index: position for position, index in enumerate(first)}
    return sorted(ranked, key=lambda entrant: place.get(entrant.number, len(place)))


def _list_pick(board: Board, judge: str, ranked: Sequence[Entrant]) -> Pick:
    shown = _shuffled(board, [entrant.number for entrant in ranked])
    call = board.answer(Job(judge, shown))
    if not call.ok:
        cause = clipped(call.error or "the budget ran out", 300)
        board.warn(f"{judge} made no pick, so the ranking stands: {cause}")
        return by_rank(board, ranked)
    chosen = shown[call.value]
    lost = dict.fromkeys(shown, f"{judge} picked {numbered(chosen)}")
    why = f"{judge} picked it from {len(shown)} finalists"
    return Pick(_moved_up(ranked, [chosen]), why, lost=lost)


def _matches(board: Board, judge: str, ranked: Sequence[Entrant]) -> Pick:
    def play(pairs: Sequence[tuple[int, int]]) -> list[Match]:
        groups = [[Job(judge, (a, b)), Job(judge, (b, a))] for a, b in pairs]
        board.ask(groups)
        return [
            match_of(a, b, board.answers[there].value, board.answers[back].value)
            for (a, b), (there, back) in zip(pairs, groups, strict=True)
        ]

    is_knockout = board.settings.policy == "pairwise_tournament"
    if is_knockout:
        order, matches = knockout([entrant.number for entrant in ranked], play)
    else:
        close = too_close(ranked, board.settings.tie_margin, _bounds(board, ranked))
        order, matches = challenge([entrant.number for entrant in close], play)
    if not matches:
        return by_rank(board, ranked)
    board.warn(*position_bias(judge, matches))
    if failed := sum(match.outcome == "error" for match in matches):
        board.warn(
            f"{judge} gave no answer in {failed} of {counted(len(matches), 'match', 'matches')}"
        )

    winner = order[0]
    unsettled = not_beaten_by(winner, matches)
    beaten = [m.b if m.a == winner else m.a for m in matches if m.winner == winner]
    lost = _losses(judge, matches, winner)
    if not beaten and winner == ranked[0].number:
        standing = by_rank(board, ranked)
        why = f"{standing.why}; {judge} did not overturn it"
        return Pick(_moved_up(ranked, order), why, matches, unsettled, standing.tiebreak, lost)
    tiebreak = judge
    if is_knockout:
        why = f"won a knockout of {len(order)}, judged by {judge}"
    elif any(m.winner not in (None, winner) and winner in (m.a, m.b) for m in matches):
        why = f"nobody won every match before {judge}; it led on wins, then rank"
        tiebreak = f"wins before {judge}, then rank"
    else:
        why = f"{judge} preferred it to {listed(map(numbered, beaten))} in both orders"
    return Pick(_moved_up(ranked, order), why, matches, unsettled, tiebreak, lost)


def _losses(judge: str, matches: Sequence[Match], winner: int) -> dict[int, str]:
    lost = {}
    for match in matches:
        if match.winner is not None:
            loser = match.b if match.winner == match.a else match.a
            lost[loser] = f"{judge} preferred {numbered(match.winner)} in both orders"
        else:
            outcome = "drawn" if match.settled else "unsettled"
            why = f"its match with {numbered(match.a)}, which ranked higher, was {outcome}"
            lost.setdefault(match.b, why)
    lost.pop(winner, None)
    return lost


def _bounds(board: Board, ranked: Sequence[Entrant]) -> dict[int, tuple[float, float]]:
    level = ranked[0].level
    if level is None or not (weights := board.weights(level)):
        return {}
    return {e.number: bounds_of(e.units, weights, _doubted(board, e)) for e in ranked}


def _doubted(board: Board, entrant: Entrant) -> list[str]:
    least = board.settings.min_confidence
    if least is None:
        return []
    scorers = board.settings.scorers
    scores = {n: score_of(draws_of(board, scorers[n], entrant.number)) for n in entrant.units}
    return [n for n, s in scores.items() if s.confidence is not None and s.confidence < least]
