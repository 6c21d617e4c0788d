"""A run as people should see it. Every report renders this, and `--json` prints it."""

from datetime import UTC, datetime
from typing import Any

from hone_select.model.budget import Spend
from hone_select.model.decision import Fate, Match, Status
from hone_select.model.evidence import Call, Job, spend_of
from hone_select.model.record import Record
from hone_select.model.run import Run
from hone_select.model.settings import Scale
from hone_select.model.values import Json, readable
from hone_select.result import Entry, Result


class GateView(Record):
    name: str
    passed: bool | None
    """None is no verdict."""
    reason: str | None
    error: str | None
    reply: str | None


class ScoreView(Record):
    name: str
    value: float | None
    """On the scorer's own scale. None is missing."""
    unit: float | None
    """On 0..1."""
    scale: Scale
    weight: float
    draws: int
    confidence: float | None
    reason: str | None
    error: str | None
    reply: str | None
    cached: bool


class CandidateView(Record):
    number: int
    id: str
    fate: Fate
    reason: str
    stage: int | None
    total: float | None
    capped: bool
    copies: int
    generator: str
    params: dict[str, Json]
    data: Json
    files: dict[str, str]
    gates: list[GateView]
    scores: list[ScoreView]


class OrderView(Record):
    shown: list[int]
    """Candidate numbers, as the judge saw them."""
    preferred: int | None
    """None for a tie or an error."""
    reason: str | None
    error: str | None


class MatchView(Record):
    a: int
    b: int
    outcome: str
    winner: int | None
    orders: list[OrderView]


class FailureView(Record):
    number: int
    generator: str
    error: str


class ComponentView(Record):
    name: str
    spent: Spend
    cached: int
    failed: int


class FunnelStep(Record):
    step: str
    count: int


class Explanation(Record):
    run_id: str
    selector: str
    status: Status
    headline: str
    started: datetime
    task: Json
    seed: int
    policy: str
    missing: str
    weights: dict[str, float]
    judge: str | None
    winner: int | None
    funnel: list[FunnelStep]
    candidates: list[CandidateView]
    candidate_count: int
    failed_generations: list[FailureView]
    failed_scorers: list[str]
    matches: list[MatchView]
    list_pick: OrderView | None
    tiebreak: str | None
    unsettled: list[int]
    budget: dict[str, float]
    budget_stop: str | None
    spent: Spend
    components: list[ComponentView]
    warnings: list[str]
    flow_run_id: str | None
    url: str | None


def explanation_of(result: Result, entries: list[Entry] | None = None) -> Explanation:
    """`entries` are the candidates to describe; by default, all."""
    run, decision, settings = result.run, result.decision, result.run.setup.settings
    judge = settings.pairwise.name if settings.pairwise else None
    picks = [
        c for c in run.answers.values() if c.component == judge and settings.policy == "judge_pick"
    ]
    return Explanation(
        run_id=run.id,
        selector=settings.name,
        status=decision.status,
        headline=decision.headline,
        started=datetime.fromtimestamp(run.started_ns / 1e9, UTC),
        task=readable(run.setup.task),
        seed=run.setup.seed,
        policy=settings.policy,
        missing=settings.missing,
        weights={name: settings.weight_of(name) for name in settings.scorers},
        judge=judge,
        winner=None if decision.winner is None else decision.winner + 1,
        funnel=[FunnelStep(step=step, count=count) for step, count in decision.funnel],
        candidates=[
            candidate_view(run, e) for e in (result.ranking if entries is None else entries)
        ],
        candidate_count=len(decision.ranking),
        failed_generations=[
            FailureView(number=index + 1, generator=call.component, error=call.error)
            for index, call in sorted(run.generations.items())
            if call.error
        ],
        failed_scorers=list(decision.failed_scorers),
        matches=[_match_view(run, str(judge), match) for match in decision.matches],
        list_pick=_order_view(picks[-1], picks[-1].value) if picks else None,
        tiebreak=decision.tiebreak,
        unsettled=[index + 1 for index in decision.unsettled],
        budget=settings.budget.model_dump(exclude_none=True),
        budget_stop=decision.budget_stop,
        spent=run.spent,
        components=_component_views(run),
        warnings=list(decision.warnings),
        flow_run_id=run.link.flow_run_id,
        url=run.link.url,
    )


def candidate_view(run: Run, entry: Entry) -> CandidateView:
    settings, standing = run.setup.settings, entry.standing
    verdicts = (run.answers.get(Job(spec.name, (entry.index,))) for spec in settings.gates)
    params: Any = {} if run.setup.given is not None else settings.params_of(entry.index)
    return CandidateView(
        number=entry.index + 1,
        id=entry.id,
        fate=entry.fate,
        reason=entry.reason,
        stage=None if standing.level is None else standing.level + 1,
        total=entry.total,
        capped=standing.capped,
        copies=entry.copies,
        generator=entry.generator,
        params=readable(params),
        data=entry.readable_data,
        files={key: str(path) for key, path in entry.files.items()},
        gates=[
            GateView(
                name=c.component, passed=c.value, reason=c.reason, error=c.error, reply=c.reply
            )
            for c in verdicts
            if c is not None and not c.stopped
        ],
        scores=[_score_view(run, entry, name) for name in entry.scores],
    )


def _score_view(run: Run, entry: Entry, name: str) -> ScoreView:
    settings, score, draws = run.setup.settings, entry.scores[name], run.draws(name, entry.index)
    return ScoreView(
        name=name,
        value=score.value,
        unit=entry.standing.units.get(name),
        scale=settings.scorers[name].scale,
        weight=settings.weight_of(name),
        draws=len(draws),
        confidence=score.confidence,
        reason=score.reason,
        error=score.error,
        reply=draws[0].reply,
        cached=all(call.cached for call in draws),
    )


def _match_view(run: Run, judge: str, match: Match) -> MatchView:
    calls = (run.answers[Job(judge, on)] for on in ((match.a, match.b), (match.b, match.a)))
    return MatchView(
        a=match.a + 1,
        b=match.b + 1,
        outcome=match.outcome,
        winner=None if match.winner is None else match.winner + 1,
        orders=[_order_view(call, {"first": 0, "second": 1}.get(call.value)) for call in calls],
    )


def _order_view(call: Call, position: int | None) -> OrderView:
    return OrderView(
        shown=[index + 1 for index in call.on],
        preferred=None if position is None else call.on[position] + 1,
        reason=call.reason,
        error=call.error or (call.stopped and f"the {call.stopped} budget ran out"),
    )


def _component_views(run: Run) -> list[ComponentView]:
    by_name: dict[str, list[Call]] = {spec.name: [] for spec in run.setup.settings.specs}
    for call in run.calls:
        by_name.get(call.component, []).append(call)
    return [
        ComponentView(
            name=name,
            spent=spend_of(calls),
            cached=sum(call.cached for call in calls),
            failed=sum(call.error is not None for call in calls),
        )
        for name, calls in by_name.items()
        if calls
    ]
