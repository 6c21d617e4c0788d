"""Threads and the event loop that user code runs on.

Every thread is a daemon: a call that hangs must not keep the process alive.
"""

import asyncio
import contextvars
import functools
import math
import os
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from typing import Any, TypeVar

from hone_select import interrupts
from hone_select.calls.meter import current_meter

T = TypeVar("T")
_lock = threading.Lock()


def in_thread(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001 - raised again by whoever waits
            future.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), name="hone-select", daemon=True).start()
    return future


def have_ended(futures: Sequence[Future[Any]], seconds: float = math.inf) -> bool:
    """Waits that long for them all, and raises as soon as one of them does."""

    def end_within(timeout: float) -> bool:
        done, running = wait(futures, timeout, FIRST_EXCEPTION)
        for future in done:
            future.result()
        return not running

    return interrupts.wait_until(end_within, seconds)


def together(works: Sequence[Callable[[], object]]) -> None:
    """Run them at once, and raise as soon as one does. A single one stays in this thread."""
    if len(works) == 1:
        works[0]()
        return
    have_ended([in_thread(work) for work in works])


@functools.cache
def _background_loop(_process_id: int) -> asyncio.AbstractEventLoop:
    # One loop for the life of the process, since async clients stay bound to their first.
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="hone-select-loop", daemon=True).start()
    return loop


@interrupts.deferred()
def wait_for(awaitable: Awaitable[T], loop: asyncio.AbstractEventLoop | None) -> T:
    """Block until it has really ended. If the attempt is aborted, it is cancelled."""
    with _lock:
        loop = loop or _background_loop(os.getpid())
    outcome: Future[T] = Future()

    async def run() -> None:
        task = asyncio.current_task()
        assert task is not None
        try:
            with current_meter().cancelled_by(lambda: loop.call_soon_threadsafe(task.cancel)):
                outcome.set_result(await awaitable)
        except asyncio.CancelledError:
            outcome.set_exception(RuntimeError("the call was cancelled"))
        except BaseException as error:  # noqa: BLE001 - even SystemExit must not stop the loop
            outcome.set_exception(error)

    asyncio.run_coroutine_threadsafe(run(), loop)
    have_ended([outcome])
    return outcome.result()
