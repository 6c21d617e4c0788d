"""The stages run over a stored record, calling nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from hone_select.errors import HoneSelectError
from hone_select.model.decision import Decision
from hone_select.model.evidence import Call, Job
from hone_select.model.run import Run
from hone_select.model.wording import counted
from hone_select.stages.board import T
from hone_select.stages.order import decide


class NotRecordedError(HoneSelectError):
    """The path taken needs answers that the record does not hold."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        super().__init__(f"the record lacks {counted(len(jobs), 'answer')}")
        self.jobs = jobs


class RecordedEvidence:
    """Raises NotRecordedError at the first gap: whatever came after it would be a guess."""

    def __init__(self, answers: Mapping[Job, Call]) -> None:
        self._answers = answers

    def ask(self, groups: Sequence[Sequence[Job]]) -> dict[Job, Call]:
        jobs = [job for group in groups for job in group]
        if gaps := [job for job in jobs if job not in self._answers]:
            raise NotRecordedError(gaps)
        return {job: self._answers[job] for job in jobs}

    def step(self, name: str, work: Callable[[], T], describe: Callable[[T], str]) -> T:
        return work()


class _PartialEvidence(RecordedEvidence):
    def ask(self, groups: Sequence[Sequence[Job]]) -> dict[Job, Call]:
        jobs = (job for group in groups for job in group)
        return {j: self._answers.get(j) or Call(**j._asdict(), stopped=_GAP) for j in jobs}


_GAP = "unrecorded"


def decision_of(run: Run) -> Decision:
    """The run's decision or, if it never made one, where its candidates stand so far."""
    if run.decision is not None:
        return run.decision
    settings = run.setup.settings.model_copy(update={"fallback": "none"})
    so_far = decide(
        run.setup.model_copy(update={"settings": settings}), _PartialEvidence(run.answers)
    )
    ranking = [
        replace(standing, fate="unreached", why="still in the running when the record ends")
        if standing.fate in ("won", "finalist", "cut") or f"the {_GAP} budget" in standing.why
        else standing
        for standing in so_far.ranking
    ]
    made = counted(sum(call.ok for call in run.generations.values()), "candidate")
    return Decision(
        status="unfinished",
        headline=f"unfinished: it stopped, or is still running, with {made} made",
        ranking=tuple(ranking),
        funnel=so_far.funnel,
    )
