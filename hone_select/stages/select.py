"""Select: write down the decision and where it leaves every candidate."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from hone_select.decide.cautions import shared_families
from hone_select.model.decision import Decision, Fate, Standing, Status
from hone_select.model.wording import OFF_SCALE, clipped, counted, listed
from hone_select.stages.board import Board, standing_of
from hone_select.stages.escalate import Pick
from hone_select.stages.generate import all_indexes, warn_of_generation

_FATE_ORDER = {fate: place for place, fate in enumerate(get_args(Fate))}


def select(board: Board, pick: Pick | None, fallback_failed: tuple[str, ...] | None) -> Decision:
    """`fallback_failed` is what the winner failed, if it is a fallback."""

    def describe(decision: Decision) -> str:
        # The headline can quote a candidate, and a log line may leave the machine.
        won = "" if decision.winner is None else f": candidate {decision.winner + 1}"
        return f"{decision.status.replace('_', ' ')}{won}"

    return board.step("select", lambda: _decision(board, pick, fallback_failed), describe)


def _decision(board: Board, pick: Pick | None, fallback_failed: tuple[str, ...] | None) -> Decision:
    failed_scorers = tuple(name for name in board.asked_scorers if name not in board.peer_means)
    _warn(board, failed_scorers)
    ranking = _ranking(board, pick, fallback_failed or ())
    status: Status = "no_winner"
    if pick is None:
        headline = f"no winner: {_why_none(board, ranking)}"
    else:
        status = "degraded" if failed_scorers else "selected"
        status, won = (status, "won") if fallback_failed is None else ("fallback", "is a fallback")
        asked = len(all_indexes(board))
        headline = f"candidate {pick.order[0].number + 1} of {asked} {won}: {pick.why}"
    return Decision(
        status=status,
        headline=headline,
        winner=pick.order[0].number if pick else None,
        ranking=tuple(ranking),
        funnel=tuple(_funnel(board, ranking)),
        matches=tuple(pick.matches) if pick else (),
        tiebreak=pick.tiebreak if pick else None,
        unsettled=tuple(pick.unsettled) if pick else (),
        failed_scorers=failed_scorers,
        budget_stop=board.budget_stop,
        warnings=tuple(board.warnings),
    )


def _ranking(board: Board, pick: Pick | None, winner_failed: tuple[str, ...]) -> list[Standing]:
    ranking = []
    if pick is not None:
        winner, *others = pick.order
        ranking.append(standing_of(winner, "won", pick.why, winner_failed))
        for entrant in others:
            why = pick.lost.get(entrant.number, "")
            is_unscorable = entrant.total is None and entrant.level is not None and not why
            ranking.append(standing_of(entrant, "unscorable" if is_unscorable else "finalist", why))
    placed = {standing.index for standing in ranking}
    left = [pair for index, pair in board.left.items() if index not in placed]
    left.sort(key=lambda pair: (_exit_order(pair[1]), -pair[0].observed, pair[0].lot))
    ranking += [standing for _, standing in left]
    copies = board.copies()
    return [
        replace(standing, copies=1 + copies[standing.index])
        if standing.index in copies
        else standing
        for standing in ranking
    ]


def _exit_order(standing: Standing) -> tuple[int, int, bool, float]:
    """Those who broke no rule first; among them, the further they got the better."""
    kind = max(_FATE_ORDER[standing.fate], _FATE_ORDER["unreached"])
    level = -1 if standing.level is None else standing.level
    return kind, -level, standing.total is None, -(standing.total or 0)


def _funnel(board: Board, ranking: list[Standing]) -> Iterator[tuple[str, int]]:
    settings = board.settings
    yield "generated" if board.setup.given is None else "given", len(board.generations)
    if board.original_of:
        yield "distinct", len(ranking)
    if settings.gates:
        last_words = Counter(
            job.on[0]
            for job, call in board.answers.items()
            if call.value is True and job.component not in settings.scorers
        )
        yield "passed the gates", sum(n == len(settings.gates) for n in last_words.values())
    if settings.embedder is not None:
        twins = sum(standing.fate == "near_duplicate" for standing in ranking)
        yield "set aside as near-duplicates", twins
    for level, stage in enumerate(settings.stages):
        scored = sum(s.level is not None and s.level >= level for s in ranking)
        yield f"scored by {listed(spec.name for spec in stage.scorers)}", scored


def _why_none(board: Board, ranking: list[Standing]) -> str:
    if not ranking:
        errors = [call.error for call in board.answers.values() if call.error]
        if errors:
            return f"every generation failed: {clipped(errors[-1], 300)}"
        if board.budget_stop:
            return f"the {board.budget_stop} budget ran out before any candidate was made"
        return "there were no candidates"
    words = {"unreached": "not scored within the budget", "near_duplicate": "set aside"}
    fates = Counter(words.get(standing.fate, standing.fate) for standing in ranking)
    parts = listed(f"{count} {fate}" for fate, count in fates.items())
    return f"of {counted(len(ranking), 'candidate')}, {parts}"


def _warn(board: Board, failed_scorers: tuple[str, ...]) -> None:
    warn_of_generation(board)
    errors = {call.component: call.error for call in board.answers.values() if call.error}
    for name in failed_scorers:
        board.warn(f"{name} failed for every candidate: {clipped(errors[name], 300)}")
    off_scale = Counter(c.component for c in board.answers.values() if OFF_SCALE in (c.error or ""))
    for name, count in off_scale.items():
        if name not in failed_scorers:
            board.warn(f"{name} gave {counted(count, 'score')} {OFF_SCALE}: is its scale= right?")
    for spec in board.settings.gates:
        if spec.name in errors:
            board.warn(
                f"gate {spec.name} left candidates unverified: {clipped(errors[spec.name], 300)}"
            )
    if board.budget_stop:
        stopped = Counter(call.component for call in board.answers.values() if call.stopped)
        calls = listed(f"{counted(count, 'call')} of {name}" for name, count in stopped.items())
        hint = ""
        if board.budget_stop == "usd" and any(spec.remote for spec in board.settings.specs):
            hint = "; a model's call needs room for its longest reply, which max_tokens sets"
        board.warn(f"the {board.budget_stop} budget ran out, which stopped {calls}{hint}")
    if board.setup.given is None:
        board.warn(*shared_families(board.settings))
