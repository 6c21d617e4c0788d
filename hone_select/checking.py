"""What a selector would do and spend, found out without calling anything."""

from collections import Counter

from hone_select.assembly import Assembly
from hone_select.decide.cautions import shared_families
from hone_select.decide.forecast import most_calls, usual_calls
from hone_select.model.record import Record
from hone_select.model.settings import Spec
from hone_select.model.wording import counted
from hone_select.report.phrases import money
from hone_select.report.sheet import Section, Sheet
from hone_select.stages.gate import cheapest_first


class Outlay(Record):
    calls: int
    cost: float
    usd: float | None
    """None where a remote model's price is unknown."""


class Step(Record):
    stage: str
    component: str
    model: str | None
    cached: bool
    usual: Outlay
    """If every candidate passes, no call fails and there is no near-tie."""
    worst: Outlay
    """With every retry, draw, extra at a cut and match."""


class Check(Record):
    name: str
    n: int
    policy: str
    steps: list[Step]
    usual: Outlay
    worst: Outlay
    budget: dict[str, float]
    warnings: list[str]


def check(parts: Assembly) -> Check:
    """Raises ConfigError for what would stop a run before its first call."""
    parts.check_ready(generating=True)
    settings = parts.settings
    indexes = range(settings.n if settings.generators else 0)
    made = Counter(settings.generator_of(index).name for index in indexes)
    usual = usual_calls(settings, settings.n) | made
    most = most_calls(settings, settings.n) | made
    stages: list[tuple[str, list[Spec | None]]] = [
        ("generate", [*settings.generators]),
        ("gate", [*cheapest_first(settings.gates)]),
        ("dedup", [settings.embedder]),
    ]
    for number, stage in enumerate(settings.stages, 1):
        cut = f", keep {stage.keep_top}" if stage.keep_top else ""
        stages.append((f"stage {number}{cut}", [*stage.scorers]))
    stages.append(("escalate", [settings.pairwise]))

    def outlay(spec: Spec, calls: int, *, likely: bool = False) -> Outlay:
        quote = parts.components[spec.name].quote
        usd = quote(likely=likely) if quote else None
        usd = spec.usd if usd is None else usd
        total = None if usd is None and spec.remote else (usd or 0) * calls
        return Outlay(calls=calls, cost=spec.cost * calls, usd=total)

    steps = [
        Step(
            stage=stage,
            component=spec.name,
            model=spec.model,
            cached=parts.components[spec.name].is_cached,
            usual=outlay(spec, usual[spec.name], likely=True),
            worst=outlay(spec, most[spec.name] * (1 + spec.retries)),
        )
        for stage, specs in stages
        for spec in filter(None, specs)
    ]
    usual_sum, caps = _sum([step.usual for step in steps]), settings.budget
    short = (
        f"a usual run would take more than the {unit} budget of {cap:g}, and be cut short"
        for unit, cap in (("cost", caps.cost), ("usd", caps.usd))
        if cap is not None and (getattr(usual_sum, unit) or 0) > cap
    )
    return Check(
        name=settings.name,
        n=settings.n,
        policy=settings.policy,
        steps=steps,
        usual=usual_sum,
        worst=_sum([step.worst for step in steps]),
        budget=settings.budget.model_dump(exclude_none=True),
        warnings=[*short, *shared_families(settings)],
    )


def _sum(outlays: list[Outlay]) -> Outlay:
    known = [outlay.usd for outlay in outlays if outlay.usd is not None]
    return Outlay(
        calls=sum(outlay.calls for outlay in outlays),
        cost=round(sum(outlay.cost for outlay in outlays), 10),
        usd=sum(known) if len(known) == len(outlays) else None,
    )


def check_sheet(found: Check) -> Sheet:
    rows = [
        [
            step.stage if place == 0 or found.steps[place - 1].stage != step.stage else "",
            step.component
            + (f" ({step.model})" if step.model not in (None, step.component) else ""),
            f"{step.usual.calls:,}",
            f"{step.worst.calls:,}",
            "cached" * step.cached,
        ]
        for place, step in enumerate(found.steps)
    ]
    spend = [["usual", _text(found.usual)], ["at worst", _text(found.worst)]]
    if found.budget:
        caps = ", ".join(f"{name} {cap:g}" for name, cap in found.budget.items())
        spend.append(["budget", f"stops it at {caps}"])
    notes = ["The worst case takes every retry, draw, extra at a cut and match."]
    if found.worst.usd:
        notes.append(
            "A model is priced for a page or two of text and, at worst, its longest reply."
        )
    header = ["", "", "usual", "at worst", ""]
    return Sheet(
        f"{found.name} is valid",
        [counted(found.n, "candidate"), found.policy, "nothing was called"],
        [
            Section("Calls", rows, header=header, right=(2, 3), note="for one selection"),
            Section("Spend", spend, lines=notes),
        ],
        warnings=found.warnings,
    )


def _text(outlay: Outlay) -> str:
    parts = [counted(outlay.calls, "call"), *[f"cost {outlay.cost:g}"] * bool(outlay.cost)]
    if outlay.usd != 0:
        parts.append(
            "money unknown: give the client a price" if outlay.usd is None else money(outlay.usd)
        )
    return " · ".join(parts)
