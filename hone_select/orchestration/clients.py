"""The Prefect clients that selections share, which do not stall on a busy server.

Prefect makes a client for each subflow, at a sixth of its time. And when SQLite is still writing
the last run's task events, the server answers 503 and Prefect sleeps for two seconds or more.
"""

import asyncio
import os
import threading
import time
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager

import httpx
from prefect import get_client
from prefect.client.orchestration import PrefectClient, SyncPrefectClient
from prefect.context import AsyncClientContext, SyncClientContext
from prefect.settings import get_current_settings
from prefect.utilities.asyncutils import run_coro_as_sync

_PAUSES_SECONDS = [0.03 * 1.4**count for count in range(11)]
"""About three seconds in all; then Prefect's own retries take over."""
_clients: dict[object, tuple[SyncPrefectClient, PrefectClient]] = {}
_lock = threading.Lock()


class _AskAgainSoon(httpx.Auth):
    """An Auth, as that is the one place where httpx lets a request be sent again."""

    def sync_auth_flow(
        self, request: httpx.Request
    ) -> Generator[httpx.Request, httpx.Response, None]:
        for pause in _PAUSES_SECONDS:
            if not _is_busy((yield request)):
                return
            time.sleep(pause)
        yield request

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        for pause in _PAUSES_SECONDS:
            if not _is_busy((yield request)):
                return
            await asyncio.sleep(pause)
        yield request


def _is_busy(response: httpx.Response) -> bool:
    return response.status_code == 503 and "Retry-After" not in response.headers


@contextmanager
def shared_clients() -> Iterator[Callable[[], None]]:
    """A flow called inside uses them. Its body must first call what this yields, so that user
    code is not handed an async client that is bound to Prefect's own event loop."""
    client, async_client = _for_current_settings()
    # Their constructors would make new clients.
    with SyncClientContext.model_construct(client=client), ExitStack() as starting:
        starting.enter_context(AsyncClientContext.model_construct(client=async_client))
        yield starting.close


def _for_current_settings() -> tuple[SyncPrefectClient, PrefectClient]:
    settings = get_current_settings()
    key = os.getpid(), repr(settings.client), *dict(settings.api).values()
    with _lock:
        if key not in _clients:
            # Any Auth would displace a password in the URL.
            own = {} if httpx.URL(settings.api.url or "").userinfo else {"auth": _AskAgainSoon()}
            client = get_client(httpx_settings=own, sync_client=True)
            async_client = get_client(httpx_settings=own, sync_client=False)
            run_coro_as_sync(async_client.__aenter__())
            _clients[key] = client.__enter__(), async_client
        return _clients[key]
