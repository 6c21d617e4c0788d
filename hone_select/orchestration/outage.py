"""Keeps a Prefect server that has gone away from holding up a selection.

Prefect's client retries each request for a minute, and at exit each unsent event for seconds.
That suits a busy server, so it is cut short only for one that does not answer at all.
"""

import ssl
import time
from collections.abc import Callable
from typing import TypeVar

import certifi
import httpx
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import get_current_settings

from hone_select.calls.threads import have_ended, in_thread
from hone_select.errors import ServiceError

T = TypeVar("T")
_PATIENCE_SECONDS = 3
_SLOWEST_ANSWER_SECONDS = 10
_GATEWAY_WITHOUT_SERVER = (502, 504)


class ServerGoneError(ServiceError):
    def __init__(self) -> None:
        super().__init__("the Prefect server stopped answering")


def patiently(request: Callable[[], T]) -> T:
    """Wait for a request for as long as the server lives; else raise ServerGoneError."""
    future = in_thread(request)
    try:
        while not have_ended([future], _PATIENCE_SECONDS):
            if not server_answers() and not future.done():
                raise ServerGoneError
    except httpx.TransportError:
        raise ServerGoneError from None
    return future.result()


def server_answers() -> bool:
    api = get_current_settings().api
    verify = not api.tls_insecure_skip_verify and ssl.create_default_context(
        cafile=api.ssl_cert_file or certifi.where()
    )
    try:
        health = httpx.get(f"{api.url}/health", timeout=_SLOWEST_ANSWER_SECONDS, verify=verify)
    except httpx.TransportError:
        return False
    return health.status_code not in _GATEWAY_WITHOUT_SERVER


def when_back(request: Callable[[], object]) -> None:
    """Make the request in the background, if the server returns while this process lives."""

    def wait_and_ask() -> None:
        while not server_answers():
            time.sleep(_PATIENCE_SECONDS)
        request()

    in_thread(wait_and_ask)


def drop_unsent() -> None:
    """Give up on queued events and logs. Prefect has no public way; new ones get new workers."""
    for worker in (EventsWorker.instance(), APILogWorker.instance()):
        if worker._loop is not None and worker._task is not None:
            worker._loop.call_soon_threadsafe(worker._task.cancel)
