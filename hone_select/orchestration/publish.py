"""What Prefect is told of a finished selection: an artifact for people, an event for automations.

Without `shares_content`, nothing is sent that could quote a task or a candidate.
"""

from typing import Any

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.events import emit_event

from hone_select.model.wording import clipped, printable
from hone_select.report.markdown import as_markdown
from hone_select.result import Result

_MOST_WARNINGS = 20


def publish(result: Result, *, shares_content: bool) -> None:
    warnings = [printable(clipped(text, 1000)) for text in result.warnings[:_MOST_WARNINGS]]
    for warning in warnings if shares_content else ():
        get_run_logger().warning("%s", warning)
    summary, body = as_markdown(result, with_content=shares_content)
    create_markdown_artifact(body, description=summary, _sync=True)  # type: ignore[call-arg]
    content = {"reason": printable(clipped(result.reason, 1000)), "warnings": warnings}
    emit_event(
        f"hone-select.selection.{result.status.replace('_', '-')}",
        resource=_labels(result),
        payload=_facts(result) | (content if shares_content else {}),
    )


def outcome_line(result: Result) -> str:
    """For the flow run's state, which lists of runs show."""
    winner = "" if result.winner is None else f": candidate {result.winner.index + 1}"
    status = result.status.replace("_", " ").capitalize()
    return f"{status}{winner}. See why with: hone-select explain {result.run_id[:12]}"


def _labels(result: Result) -> dict[str, str]:
    """An automation can match on these, but not on the payload."""
    decision = result.decision
    flags = {
        "unsettled": decision.unsettled,
        "budget-stop": decision.budget_stop,
        "warned": decision.warnings,
    }
    return {
        "prefect.resource.id": f"hone-select.run.{result.run_id}",
        "prefect.resource.name": result.run.setup.settings.name,
        **{f"hone-select.{name}": "true" if flag else "false" for name, flag in flags.items()},
    }


def _facts(result: Result) -> dict[str, Any]:
    winner = result.winner
    return {
        "run_id": result.run_id,
        "status": result.status,
        "winner": winner and {"number": winner.index + 1, "id": winner.id, "total": winner.total},
        "unsettled": [index + 1 for index in result.decision.unsettled],
        "budget_stop": result.decision.budget_stop,
        "spent": result.spent.model_dump(),
        "url": result.run.link.url,
    }
