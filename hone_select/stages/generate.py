"""Generate: ask for candidates, stop at a run of failures, and merge exact duplicates."""

from collections.abc import Iterable, Sequence

from hone_select.decide.ranking import Entrant, rank
from hone_select.decide.spend import spend_order
from hone_select.model.evidence import Call, Job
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
    return out_of_budget or _gave_up_at(board, next_index) is not None


def warn_of_generation(board: Board) -> None:
    asked = [call for call in _answers(board, all_indexes(board)) if call is not None]
    if errors := [call.error for call in asked if call.error]:
        board.warn(
            f"{len(errors)} of {counted(len(asked), 'generation')} failed: "
            + clipped(errors[-1], 300)
        )
    if _gave_up_at(board, len(all_indexes(board))) is not None:
        failures = counted(board.settings.fail_count or 0, "failure")
        board.warn(f"generation stopped after {failures} in a row")
    if len(board.generations) > 1 and len(set(map(board.id_of, board.generations))) == 1:
        advice = "; does the generator use variation.seed?" if board.setup.given is None else ""
        board.warn(f"all {len(board.generations)} candidates are identical{advice}")


def _job(board: Board, index: int) -> Job:
    given = board.setup.given is not None
    return Job(GIVEN if given else board.settings.generator_of(index).name, (index,))


def _answers(board: Board, indexes: Iterable[int]) -> Iterable[Call | None]:
    return (board.answers.get(_job(board, index)) for index in indexes)


def _gave_up_at(board: Board, end: int) -> int | None:
    """The index that completed `fail_count` failures in a row, if one before `end` did."""
    if board.settings.fail_count is None:
        return None
    streak = 0
    for index, call in enumerate(_answers(board, range(end))):
        streak = streak + 1 if call is not None and call.error else 0
        if streak == board.settings.fail_count:
            return index
    return None


def _make(board: Board, indexes: range) -> list[int]:
    fail_count = board.settings.fail_count
    start = indexes.start
    gave_up_at = None
    while start < indexes.stop and gave_up_at is None:
        size = len(indexes)
        if fail_count is not None:
            # No larger than could all fail before giving up, unless they run at once anyway.
            successes = (index for index in reversed(range(start)) if index in board.generations)
            size = max(fail_count - (start - 1 - next(successes, -1)), wave_size(board))
        wave = range(start, min(start + size, indexes.stop))
        board.ask([_job(board, index)] for index in wave)
        for index, call in zip(wave, _answers(board, wave), strict=True):
            if call is not None and call.ok:
                board.generations[index] = call
        start = wave.stop
        gave_up_at = _gave_up_at(board, start)
    made = [index for index in indexes if index in board.generations]
    if gave_up_at is None:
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
