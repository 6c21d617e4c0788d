"""What a run takes from Prefect even when its stages are not tasks."""

import math
import shlex
from collections.abc import Iterable, Iterator
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager

from prefect import get_client
from prefect.concurrency.asyncio import ConcurrencySlotAcquisitionError
from prefect.concurrency.sync import concurrency
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings

from hone_select.calls.retry import describe
from hone_select.calls.runner import Runner
from hone_select.calls.threads import in_thread
from hone_select.errors import ConfigError, ServiceError

# Prefect's shortest. It is renewed while a call runs, so this is what a killed worker blocks.
_LEASE_SECONDS = 60
_RELEASE_SECONDS = 10


class PrefectRunner(Runner):
    _limits_found: frozenset[str] = frozenset()

    def refreshes_cache(self) -> bool:
        return get_current_settings().tasks.refresh_cache

    def check_limits(self, limits: Iterable[str]) -> None:
        for limit in set(limits) - self._limits_found:
            try:
                get_client(sync_client=True).read_global_concurrency_limit_by_name(limit)
            except ObjectNotFound:
                raise ConfigError(
                    f"global_limit={limit!r}: the Prefect server has no such limit; create it "
                    f"with `prefect gcl create {shlex.quote(limit)} --limit 1`"
                ) from None
            self._limits_found |= {limit}

    @contextmanager
    def global_slot(self, limit: str, wait_seconds: float) -> Iterator[None]:
        if wait_seconds <= 0:
            raise TimeoutError
        slot = concurrency(
            limit,
            strict=True,
            timeout_seconds=None if wait_seconds == math.inf else wait_seconds,
            lease_duration=_LEASE_SECONDS,
            # Otherwise a server that restarts would cancel a call that is being paid for.
            raise_on_lease_renewal_failure=False,
        )
        held = ExitStack()
        try:
            held.enter_context(slot)
        except ConcurrencySlotAcquisitionError as error:
            raise ServiceError(f"global_limit={limit!r}: {describe(error)}") from None
        try:
            yield
        finally:
            # A release that fails must not cost the answer that was paid for: the lease expires.
            wait([in_thread(held.close)], _RELEASE_SECONDS)
