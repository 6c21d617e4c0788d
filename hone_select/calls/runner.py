"""What an orchestrator adds to a run. This one adds nothing: the stages run in process."""

import contextvars
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from hone_select.errors import ConfigError, HoneSelectError
from hone_select.model.candidate import Candidate
from hone_select.model.run import PrefectLink

T = TypeVar("T")


class NoAnswerError(HoneSelectError):
    """A person was to be asked, and none answered."""


class Runner:
    link = PrefectLink()

    def refreshes_cache(self) -> bool:
        # Prefect's own setting, as far as it can be known without importing Prefect.
        setting = os.environ.get("PREFECT_TASKS_REFRESH_CACHE", "").lower()
        return setting in ("1", "true", "yes", "on")

    def stage(self, name: str, work: Callable[[], T], describe: Callable[[T], str]) -> T:
        return work()

    def scoring(
        self,
        scorer: str,
        name: str,
        key: Callable[[], str | None],
        work: Callable[[], tuple[str | None, str]],
        span_attributes: dict[str, Any],
    ) -> str | None:
        """Run one scorer's calls. `work` returns its answers as text, None if they must not be
        cached, and a log line. The text of an earlier run with the same key may come instead.
        Either way, the step's ids are added to `span_attributes`."""
        work()
        return None

    def span_attributes(self) -> dict[str, Any]:
        """The ids under which the orchestrator knows the step that is running."""
        return {}

    def context_for_user_code(self) -> contextvars.Context:
        return contextvars.copy_context()

    def check_limits(self, limits: Iterable[str]) -> None:
        """Raises ConfigError, before anything is spent, for a global limit that cannot be had."""
        for limit in limits:
            raise ConfigError(f"global_limit={limit!r} needs Prefect: run with it, or remove this")

    def global_slot(self, limit: str, wait_seconds: float) -> AbstractContextManager[None]:
        """Holds a slot of a limit that other machines share, or raises TimeoutError."""
        raise NotImplementedError

    def ask_person(self, candidates: Sequence[Candidate], timeout_seconds: float) -> int:
        """The position of the one that a person chose."""
        raise NoAnswerError("a person can be asked only in the Prefect UI")
