"""The whole record of one selection."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from hone_select.model.budget import Spend
from hone_select.model.decision import Decision
from hone_select.model.evidence import Call, Draft, Job, spend_of
from hone_select.model.record import Record
from hone_select.model.settings import Settings
from hone_select.model.values import Json


class Setup(Record):
    """What a run started from."""

    settings: Settings
    task: Json = None
    """Encoded, as the `before` hooks left it."""
    task_id: str
    seed: int = 0
    given: int | None = None
    """How many candidates were handed in, if none were to be generated."""
    target: str | None = None
    """Where the command line found the selector, so that `resume` can find it again."""
    folder: str | None = None
    """Where that command was run, since the user's code may read files from there."""


@dataclass(frozen=True)
class PrefectLink:
    flow_run_id: str | None = None
    parent_flow_run_id: str | None = None
    url: str | None = None


@dataclass
class Span:
    """In OpenTelemetry's shape: the trace id is the run id, and the events are calls."""

    span_id: str
    parent_span_id: str | None
    name: str
    start_time_ns: int
    end_time_ns: int = 0
    status: str = "OK"
    attributes: dict[str, Any] = field(default_factory=dict)
    events: list[Call] = field(default_factory=list)


@dataclass(frozen=True)
class Run:
    id: str
    started_ns: int
    setup: Setup
    calls: list[Call]
    """Every attempt, in the order recorded."""
    decision: Decision | None
    """None while the run is unfinished."""
    seconds: float
    files_folder: Path
    link: PrefectLink = PrefectLink()
    spans: list[Span] = field(default_factory=list)

    @cached_property
    def answers(self) -> dict[Job, Call]:
        return {call.job: call for call in self.calls}

    @cached_property
    def generations(self) -> dict[int, Call]:
        """The answer to each request for a candidate, by index, failures included."""
        makers = self.setup.settings.makers
        return {call.on[0]: call for call in self.calls if call.component in makers}

    @cached_property
    def spent(self) -> Spend:
        """`seconds` is time on the clock, without any wait between a crash and its resume."""
        specs = {spec.name for spec in self.setup.settings.specs}
        paid = spend_of(call for call in self.calls if call.component in specs)
        return paid.model_copy(update={"seconds": self.seconds})

    def draft(self, index: int) -> Draft:
        draft: Draft = self.generations[index].value
        return draft

    def draws(self, scorer: str, index: int) -> list[Call]:
        """The answers that a scorer gave for a candidate; none if it was not run."""
        samples = range(self.setup.settings.scorers[scorer].samples)
        found = (self.answers.get(Job(scorer, (index,), sample)) for sample in samples)
        return [call for call in found if call is not None and call.stopped is None]
