"""Wording that the terminal, Markdown and HTML reports share."""

from hone_select.model.budget import Spend
from hone_select.model.values import as_text
from hone_select.model.wording import counted
from hone_select.report.explanation import (
    CandidateView,
    Explanation,
    MatchView,
    OrderView,
    ScoreView,
)

_OUTCOMES = {
    "drawn": "a draw in both orders",
    "position": "unsettled: it picked the same position twice",
    "disagreed": "unsettled: the two orders disagree",
    "error": "unsettled: no answer",
}


def fate_of(candidate: CandidateView) -> str:
    return candidate.fate.replace("_", "-")


def origin_of(candidate: CandidateView) -> list[str]:
    params = (f"{name}={as_text(value, indent=None)}" for name, value in candidate.params.items())
    copies = [f"made {candidate.copies} times"] if candidate.copies > 1 else []
    return [candidate.id[:8], candidate.generator, *params, *copies]


def number_text(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:.2f}" if abs(value) < 1e4 else f"{value:.3g}"


def score_cell(candidate: CandidateView, scorer: str) -> str:
    """The score on 0..1, "missing" if it failed, and blank if it was not run."""
    for score in candidate.scores:
        if score.name == scorer:
            return "missing" if score.value is None else number_text(score.unit)
    return ""


def score_text(score: ScoreView) -> str:
    if score.value is None:
        return f"missing: {score.error}"
    notes = []
    if score.scale == "relative":
        notes.append(f"{score.value:g}, relative to its stage")
    elif score.scale not in ("raw", (0, 1)):
        notes.append(f"{score.value:.4g} on {score.scale[0]:g} to {score.scale[1]:g}")
    notes += [f"mean of {score.draws} draws"] if score.draws > 1 else []
    notes += [] if score.confidence is None else [f"confidence {score.confidence:.2f}"]
    notes += ["cached"] if score.cached else []
    unit = number_text(score.value if score.unit is None else score.unit)
    return unit + (f" ({'; '.join(notes)})" if notes else "")


def sum_of(candidate: CandidateView, explanation: Explanation) -> str | None:
    """How the total came about, as arithmetic."""
    counting = [
        s for s in candidate.scores if s.weight and s.name not in explanation.failed_scorers
    ]
    parts = [
        s
        for s in counting
        if s.unit is not None or (s.value is None and explanation.missing == "zero")
    ]
    if candidate.total is None or not parts:
        return None
    terms = " + ".join(
        ("" if s.weight == 1 else f"{s.weight:g} × ") + f"{number_text(s.unit or 0)} {s.name}"
        for s in parts
    )
    whole = sum(score.weight for score in parts)
    formula = terms if len(parts) == 1 and whole == 1 else f"({terms}) / {whole:g}"
    absent = ", ".join(score.name for score in counting if score not in parts)
    if candidate.capped:
        return f"{formula}, capped at {candidate.total:.2f} as if {absent} were its peers' mean"
    return f"{number_text(candidate.total)} = {formula}" + (
        f", leaving out {absent}" if absent else ""
    )


def outcome_of(match: MatchView) -> str:
    return _OUTCOMES.get(match.outcome, f"#{match.winner} in both orders")


def answer_of(order: OrderView) -> str:
    if order.error:
        return f"no answer: {order.error}"
    choice = "a tie" if order.preferred is None else f"#{order.preferred}"
    return f"{choice}: {order.reason}" if order.reason else choice


def money(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 1 or not usd else f"${usd:.3g}" if usd >= 1e-4 else "<$0.0001"


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return "<1 ms"
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def spend_text(spent: Spend, caps: dict[str, float]) -> str:
    parts = [counted(spent.calls, "call")]
    if spent.cost or "cost" in caps:
        parts.append(f"cost {spent.cost:g}" + (f" of {caps['cost']:g}" if "cost" in caps else ""))
    if spent.usd or "usd" in caps:
        parts.append(money(spent.usd) + (f" of {money(caps['usd'])}" if "usd" in caps else ""))
    if spent.tokens:
        parts.append(counted(spent.tokens, "token"))
    seconds = f" of {caps['seconds']:g} s" if "seconds" in caps else ""
    return " · ".join([*parts, duration(spent.seconds) + seconds])
