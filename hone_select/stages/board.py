"""The state of one selection as its stages work on it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from hone_select.decide.ranking import Entrant, lot_of
from hone_select.model.decision import Fate, Standing
from hone_select.model.evidence import Call, Job
from hone_select.model.run import Setup

T = TypeVar("T")


class Evidence(Protocol):
    """Where answers come from: user code in a live run, the record in a replay."""

    def ask(self, groups: Sequence[Sequence[Job]]) -> dict[Job, Call]:
        """Answer every job. A short budget goes to whole groups, the first ones first."""

    def step(self, name: str, work: Callable[[], T], describe: Callable[[T], str]) -> T:
        """Run one stage. It may be run again after a fault, so `work` must be repeatable."""


class Board:
    def __init__(self, setup: Setup, evidence: Evidence) -> None:
        self.setup = setup
        self.settings = setup.settings
        self.step = evidence.step
        self._evidence = evidence
        self.answers: dict[Job, Call] = {}
        self.generations: dict[int, Call] = {}
        """The successful ones, by index."""
        self.failures_in_a_row: dict[int, int] = {}
        """Of generation, up to and including each index."""
        self.gave_up_at: int | None = None
        """The index at which they reached `fail_count`."""
        self.first_with_id: dict[str, int] = {}
        self.original_of: dict[int, int] = {}
        """For each exact duplicate, the candidate that it was merged into."""
        self.left: dict[int, tuple[Entrant, Standing]] = {}
        """Those out of the running."""
        self.peer_means: dict[str, float] = {}
        """Of each scorer's units. A scorer that was asked and has none failed for everyone."""
        self.asked_scorers: dict[str, None] = {}
        self.warnings: dict[str, None] = {}
        self.budget_stop: str | None = None

    def ask(self, groups: Iterable[Sequence[Job]]) -> None:
        """Put the answers in `answers`. No job is asked twice."""
        unasked = ([job for job in group if job not in self.answers] for group in groups)
        if wanted := [group for group in unasked if group]:
            answers = self._evidence.ask(wanted)
            self.answers |= answers
            caps = (call.stopped for call in answers.values() if call.stopped)
            self.budget_stop = self.budget_stop or next(caps, None)

    def answer(self, job: Job) -> Call:
        self.ask([[job]])
        return self.answers[job]

    def id_of(self, index: int) -> str:
        candidate_id: str = self.generations[index].value["id"]
        return candidate_id

    def entrant(self, index: int) -> Entrant:
        return Entrant(index, lot_of(self.setup.task_id, self.id_of(index)))

    def drop(self, entrant: Entrant, fate: Fate, why: str = "", failed: Iterable[str] = ()) -> None:
        self.left[entrant.number] = entrant, standing_of(entrant, fate, why, tuple(failed))

    def warn(self, *warnings: str) -> None:
        self.warnings |= dict.fromkeys(warnings)

    def copies(self) -> Counter[int]:
        """How many duplicates each candidate absorbed."""
        return Counter(self.original_of.values())

    def weights(self, level: int) -> dict[str, float]:
        """What a total at this stage is made of: not the scorers that failed for everyone."""
        weights = self.settings.weights_through(level)
        return {name: weight for name, weight in weights.items() if name in self.peer_means}


def standing_of(
    entrant: Entrant, fate: Fate, why: str = "", failed: tuple[str, ...] = ()
) -> Standing:
    return Standing(
        index=entrant.number,
        fate=fate,
        why=why,
        level=entrant.level,
        total=entrant.total,
        units=dict(entrant.units),
        capped=entrant.capped,
        failed=failed,
    )
