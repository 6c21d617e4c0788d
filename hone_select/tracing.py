"""Copies a run's spans to OpenTelemetry: names, numbers and times, never content."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hone_select.model.evidence import Call
from hone_select.model.run import Run, Span
from hone_select.model.settings import GIVEN

if TYPE_CHECKING:
    from opentelemetry import trace


def export(run: Run, task_spans: "Mapping[str, trace.Span] | None" = None) -> None:
    """Send the latest attempt at a run, under the current span, if an SDK is configured.

    A step goes under the span of its Prefect task run, if `task_spans` has that run's id.
    """
    # Whoever configured an SDK has imported this; nobody else should wait for the import.
    if "opentelemetry.trace" not in sys.modules:
        return
    from opentelemetry import trace

    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return
    tracer = trace.get_tracer("hone_select")
    root = next(span for span in reversed(run.spans) if span.parent_span_id is None)
    clock_zero_ns = root.end_time_ns - int(run.seconds * 1e9)

    def start(name: str, parent: trace.Span, at_ns: int, attributes: dict[str, Any]) -> trace.Span:
        context = trace.set_span_in_context(parent)
        return tracer.start_span(name, context, attributes=_known(attributes), start_time=at_ns)

    def send_call(call: Call, parent: trace.Span) -> None:
        start_ns = clock_zero_ns + int(call.at * 1e9)
        end_ns = start_ns + (0 if call.cached else int(call.seconds * 1e9))
        sent = start(f"call {call.component}", parent, start_ns, _of_call(call))
        if evaluation := _evaluation(run, call):
            sent.add_event("gen_ai.evaluation.result", _known(evaluation), end_ns)
        if call.error:
            sent.set_status(trace.StatusCode.ERROR)
        sent.end(end_ns)

    def send(span: Span, sent: trace.Span) -> None:
        children = [child for child in run.spans if child.parent_span_id == span.span_id]
        # Calls that were written before their step ended are in child spans of their own.
        batches = children if span is not root else [c for c in children if _is_batch(c)]
        for call in (call for holder in (*batches, span) for call in holder.events):
            if call.component != GIVEN:
                send_call(call, sent)
        for step in children if span is root else ():
            if not _is_batch(step):
                task = (task_spans or {}).get(step.attributes.get("prefect.task_run.id", ""), sent)
                send(step, start(step.name, task, step.start_time_ns, step.attributes))
        if span.status == "ERROR":
            sent.set_status(trace.StatusCode.ERROR)
        sent.end(span.end_time_ns)

    current = trace.get_current_span()
    send(root, start(f"selection {root.name}", current, root.start_time_ns, _of_run(run)))


def _is_batch(span: Span) -> bool:
    return bool(span.events) and span.name == f"call {span.events[-1].component}"


def _known(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def _of_run(run: Run) -> dict[str, Any]:
    winner = run.decision.winner if run.decision else None
    return {
        "hone_select.run_id": run.id,
        "hone_select.selector": run.setup.settings.name,
        "hone_select.status": run.decision.status if run.decision else "unfinished",
        "hone_select.winner": None if winner is None else winner + 1,
        "hone_select.cost": run.spent.cost,
        "hone_select.usd": run.spent.usd,
        "hone_select.tokens": run.spent.tokens,
    }


def _of_call(call: Call) -> dict[str, Any]:
    paid = {"cost": call.cost, "usd": call.usd, "tokens": call.tokens} if call.was_made else {}
    return {
        "hone_select.candidates": [index + 1 for index in call.on],
        "hone_select.sample": call.sample,
        "hone_select.cached": call.cached,
        "hone_select.budget_stop": call.stopped,
        **{f"hone_select.{name}": amount for name, amount in paid.items()},
    }


def _evaluation(run: Run, call: Call) -> dict[str, Any]:
    """Without `gen_ai.evaluation.explanation` or an error's text: both may quote a candidate."""
    settings = run.setup.settings
    answer: dict[str, Any]
    if call.component in settings.scorers:
        answer = {"gen_ai.evaluation.score.value": call.value}
    elif any(gate.name == call.component for gate in settings.gates):
        answer = {"gen_ai.evaluation.score.label": "pass" if call.value else "fail"}
    elif settings.pairwise and settings.pairwise.name == call.component:
        answer = {"gen_ai.evaluation.score.label": str(call.value)}
    else:
        return {}
    if call.stopped:
        return {}
    return {"gen_ai.evaluation.name": call.component} | (
        {"error.type": "_OTHER"} if call.error else answer
    )
