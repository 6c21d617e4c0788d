"""What the Prefect UI shows of a batch."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import cast
from uuid import UUID

import httpx
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)

from hone_select.batch.summary import Summary
from hone_select.batch.work import Progress
from hone_select.calls.threads import in_thread
from hone_select.report.markdown import code, fenced, table
from hone_select.report.phrases import spend_text

_UPDATE_SECONDS = 2


class ProgressArtifact:
    """Updated from a thread of its own, so that no item waits for the server."""

    def __init__(self, also: Progress | None = None) -> None:
        self._also = also
        self._counts = self._shown = (0, 1)
        self._has_ended = threading.Event()

    def __enter__(self) -> Progress:
        self._id = cast(UUID, create_progress_artifact(0.0, description="Starting"))
        self._updates = in_thread(self._keep_updating)
        return self._note

    def __exit__(self, *_: object) -> None:
        self._has_ended.set()
        self._updates.result()

    def _note(self, ended: int, items: int) -> None:
        self._counts = ended, items
        if self._also is not None:
            self._also(ended, items)

    def _keep_updating(self) -> None:
        while not self._has_ended.wait(_UPDATE_SECONDS):
            self._update()
        self._update()

    def _update(self) -> None:
        if (counts := self._counts) != self._shown:
            ended, items = counts
            with suppress(httpx.HTTPError):  # The next update says it all again.
                update_progress_artifact(
                    self._id, 100 * ended / items, f"{ended:,} of {items:,} items"
                )
                self._shown = counts


def publish_summary(summary: Summary, *, shares_content: bool) -> None:
    """Without `shares_content`, no reason is sent, since one may quote a task or a candidate."""
    body = "\n\n".join(_sections(summary, shares_content))
    create_markdown_artifact(body, description=summary.headline)


def _sections(summary: Summary, shares_content: bool) -> Iterator[str]:
    yield f"**{summary.headline}**"
    name = f", batch {code(summary.name)}" if summary.name else ""
    yield f"Selector {code(summary.selector)}, seed {summary.seed}{name}. The results are in:"
    yield fenced(str(summary.out))
    yield f"Spent: {spend_text(summary.spent, {})}".replace("<", "under ")
    if summary.advice:
        yield summary.advice
    if summary.problems:
        yield "### Items to look at"
        rows = (
            [
                problem.place,
                problem.status.replace("_", " "),
                code(f"hone-select explain {problem.run_id[:12]}" if problem.run_id else ""),
                *[code(problem.reason, 300)] * shares_content,
            ]
            for problem in summary.problems
        )
        yield table(["item", "status", "run", *["why"] * shares_content], rows)
