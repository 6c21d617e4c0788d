"""Generate: ask for candidates, stop at a run of failures, and merge exact duplicates."""

from collections.abc import Sequence

from hone_select.decide.ranking import Entrant, rank
from hone_select.decide.spend import spend_order
from hone_select.model.evidence import Job
from hone_select.model.settings import GIVEN
from hone_select.model.wording import clipped, counted
from hone_select.stages.board import Board


def all_indexes(board: Board) -> range:
    given = board.setup.given
    return range(board.settings.n if given is None else given)


def wave_size(board: Board) -> int:
    """As many candidates as can be worked on at once."""
    settings = board.settings
    if board.setup.given is None:
        return sum(spec.concurrency for spec in settings.generators)
    return max((spec.concurrency for spec in settings.scorers.values()), default=1)


def generate(board: Board, indexes: range) -> list[Entrant]:
    """The new distinct candidates among these indexes, in the order of their lots."""

    def work() -> list[Entrant]:
        made = _make(board, indexes)
        return rank(map(board.entrant, _merge_duplicates(board, made)))

    def describe(entrants: list[Entrant]) -> str:
        made = sum(index in board.generations for index in indexes)
        return f"{made} of {len(indexes)} made, {len(entrants)} distinct"

    return board.step("generate", work, describe)


def has_ended(board: Board, next_index: int) -> bool:
    """Whether the budget or `fail_count` rules out making any more."""
    last = board.answers.get(_job(board, next_index - 1))
    out_of_budget = last is not None and last.stopped is not None
    return out_of_budget or board.gave_up_at is not None


def warn_of_generation(board: Board) -> None:
    asked = [board.answers[_job(board, index)] for index in board.failures_in_a_row]
    if errors := [call.error for call in asked if call.error]:
        board.warn(
            f"{len(errors)} of {counted(len(asked), 'generation')} failed: "
            + clipped(errors[-1], 300)
        )
    if board.gave_up_at is not None:
        failures = counted(board.settings.fail_count or 0, "failure")
        board.warn(f"generation stopped after {failures} in a row")
    if len(board.generations) > 1 and len(set(map(board.id_of, board.generations))) == 1:
        advice = "; does the generator use variation.seed?" if board.setup.given is None else ""
        board.warn(f"all {len(board.generations)} candidates are identical{advice}")


def _job(board: Board, index: int) -> Job:
    given = board.setup.given is not None
    return Job(GIVEN if given else board.settings.generator_of(index).name, (index,))


def _make(board: Board, indexes: range) -> list[int]:
    fail_count, streaks = board.settings.fail_count, board.failures_in_a_row
    start = indexes.start
    while start < indexes.stop and board.gave_up_at is None:
        size = len(indexes)
        if fail_count is not None:
            # No larger than could all fail before giving up, unless they run at once anyway.
            size = max(fail_count - streaks.get(start - 1, 0), wave_size(board))
        jobs = [_job(board, index) for index in range(start, min(start + size, indexes.stop))]
        board.ask([job] for job in jobs)
        for index, job in enumerate(jobs, start):
            call = board.answers[job]
            if call.ok:
                board.generations[index] = call
            streaks[index] = streaks.get(index - 1, 0) + 1 if call.error else 0
            if streaks[index] == fail_count and board.gave_up_at is None:
                board.gave_up_at = index
        start += size
    made = [index for index in indexes if index in board.generations]
    if (gave_up_at := board.gave_up_at) is None:
        return made
    # A run without concurrency would never have made these, and must decide the same.
    for index in made:
        if index > gave_up_at:
            board.drop(board.entrant(index), "surplus", "made after generation had given up")
    return [index for index in made if index < gave_up_at]


def _merge_duplicates(board: Board, made: Sequence[int]) -> Sequence[int]:
    settings = board.settings
    if settings.dedup == "off" or any(gate.reads_spend for gate in settings.gates):
        return made
    if settings.policy == "cheapest_passing":
        made = sorted(made, key=lambda index: spend_order(board.generations[index]))
    for index in made:
        if (original := board.first_with_id.setdefault(board.id_of(index), index)) != index:
            board.original_of[index] = original
    return [index for index in made if index not in board.original_of]
