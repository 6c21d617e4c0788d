"""What the Prefect UI shows of a finished selection."""

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from hone_select.report.markdown import as_markdown
from hone_select.result import Result


def publish(result: Result, *, shares_content: bool) -> None:
    """Without `shares_content`, nothing is sent that could quote a task or a candidate."""
    if shares_content:
        for warning in result.warnings:
            get_run_logger().warning("%s", warning)
    summary, body = as_markdown(result, with_content=shares_content)
    create_markdown_artifact(body, description=summary, _sync=True)  # type: ignore[call-arg]
