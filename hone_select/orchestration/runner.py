"""What a run takes from Prefect even when its stages are not tasks."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from prefect.concurrency.sync import concurrency
from prefect.settings import get_current_settings

from hone_select.calls.runner import Runner


class PrefectRunner(Runner):
    def refreshes_cache(self) -> bool:
        return get_current_settings().tasks.refresh_cache

    @contextmanager
    def global_slot(self, limit: str, wait_seconds: float) -> Iterator[None]:
        timeout_seconds = None if wait_seconds == math.inf else wait_seconds
        with concurrency(limit, strict=True, timeout_seconds=timeout_seconds):
            yield
