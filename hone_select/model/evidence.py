"""Questions put to components, and their recorded answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from hone_select.model.budget import Spend
from hone_select.model.candidate import Score
from hone_select.model.values import Json


class Job(NamedTuple):
    """One question. `on` holds candidate indexes, in the order that the component sees them."""

    component: str
    on: tuple[int, ...]
    sample: int = 0


class Draft(TypedDict):
    """A candidate as it is recorded: encoded data, and the names of its kept files."""

    id: str
    data: Json
    files: dict[str, str]


# Not a Record: a run may hold a million, and this is a sixth of the size.
@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    """One attempt at a job. The last attempt is the job's answer."""

    component: str
    on: tuple[int, ...]
    sample: int = 0
    value: Json = None
    """A Draft, a gate's bool, a score on its own scale, or a judge's choice."""
    error: str | None = None
    """It was asked and failed."""
    stopped: str | None = None
    """It was not run, or not to its end: names the cap that was reached."""
    reason: str | None = None
    confidence: float | None = None
    reply: str | None = None
    """The raw reply of a model or a command."""
    cached: bool = False
    """Served from the cache. The spend below is the original call's, and was not paid again."""
    at: float = 0
    """Seconds into the run."""
    seconds: float = 0
    cost: float = 0
    usd: float | None = None
    """None is unknown, which differs from free."""
    tokens: int | None = None
    calls: int | None = None
    """Model or tool calls that the component reported making."""

    @property
    def job(self) -> Job:
        return Job(self.component, self.on, self.sample)

    @property
    def ok(self) -> bool:
        return self.error is None and self.stopped is None

    @property
    def was_made(self) -> bool:
        """User code really ran for it."""
        return not self.cached and (self.stopped is None or self.seconds > 0)


def spend_of(calls: Iterable[Call]) -> Spend:
    """What was really paid. `seconds` adds up the calls, which may have overlapped."""
    made = [call for call in calls if call.was_made]
    return Spend(
        cost=round(sum(call.cost for call in made), 10),
        usd=round(sum(call.usd or 0 for call in made), 10),
        tokens=sum(call.tokens or 0 for call in made),
        calls=len(made),
        seconds=round(sum(call.seconds for call in made), 6),
    )


def mean_value(draws: Iterable[Call]) -> float | None:
    values = [call.value for call in draws if call.ok]
    return sum(values) / len(values) if values else None


def score_of(draws: list[Call]) -> Score:
    """One scorer's word on one candidate: the mean of the draws that succeeded."""
    good = [call for call in draws if call.ok]
    if not good:
        return Score(None, error=draws[-1].error, reason=draws[-1].reason)
    confidences = [call.confidence for call in good if call.confidence is not None]
    confidence = sum(confidences) / len(confidences) if confidences else None
    return Score(mean_value(good), reason=good[0].reason, confidence=confidence)
