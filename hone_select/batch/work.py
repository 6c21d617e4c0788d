"""Runs what is left of a batch, a few items at a time."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import closing, contextmanager

from hone_select import interrupts
from hone_select.batch.claims import claim
from hone_select.batch.plan import Plan
from hone_select.batch.tally import Tally
from hone_select.calls.halt import Halt
from hone_select.calls.retry import describe
from hone_select.calls.runner import Runner
from hone_select.calls.threads import have_ended, in_thread
from hone_select.errors import ConfigError, ServiceError, StoreError
from hone_select.model.budget import FREE, Price
from hone_select.result import Result
from hone_select.session import Request, Session

Progress = Callable[[int, int], None]
"""Told how many items have ended, and how many there are."""
Select = Callable[[Request], Result]
_UNWIND_SECONDS = 5


@contextmanager
def tallied(plan: Plan) -> Iterator[Tally]:
    """The whole batch, claimed for this process. Its output is written when the block ends."""
    with claim(plan.database, plan.id) as is_ours:
        if not is_ours:
            raise ServiceError("this batch is running already: wait for it to end, or stop it")
        with closing(Tally(plan, range(len(plan.items)))) as tally:
            try:
                yield tally
            except BaseException:
                # A wrong key must not replace an earlier batch's results with nothing.
                if tally.has_winners or not (plan.out and plan.out.exists()):
                    tally.write()
                raise
            tally.write()


def in_process(plan: Plan, runner: Runner) -> Select:
    return lambda request: Session(plan.selector.parts, request).run_in_process(runner)


class Work:
    def __init__(self, plan: Plan, tally: Tally, progress: Progress) -> None:
        self._plan, self._tally, self._progress = plan, tally, progress
        self._ended = tally.reused
        self._running: set[Halt] = set()
        self._is_stopping = False
        self._lock = threading.Lock()
        if plan.budget is not None:
            # First of all, or new items could spend what later ones have spent already.
            for index in tally.indexes:
                plan.budget.ledger.enrol(plan.run_ids[index], tally.spent_on(index))
        progress(self._ended, len(tally))

    @interrupts.deferred()
    def run(self, indexes: Sequence[int], select: Select) -> None:
        """Raises only what no item could get past, such as a wrong key or a full disk."""
        queue = iter(indexes)

        def lane() -> None:
            for index in queue:
                interrupts.raise_if_interrupted()
                if self._is_stopping or self._tally.budget_stop:
                    return
                self._run_item(index, select)

        if (count := min(self._plan.concurrency, len(indexes))) <= 1:
            return interrupts.interruptibly(lane)
        lanes = [in_thread(lane) for _ in range(count)]
        try:
            have_ended(lanes)
        except BaseException:
            self._is_stopping = True
            for halt in list(self._running):
                halt.set()
            wait(lanes, _UNWIND_SECONDS)  # So that calls in flight, paid for, reach the store.
            raise

    def _run_item(self, index: int, select: Select) -> None:
        request = self._plan.request(index)
        self._running.add(request.halt)
        try:
            result = select(request)
        except (ServiceError, StoreError, ConfigError):
            raise
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a `before` hook is user code
            self._tally.add_error(index, describe(error))
        else:
            self._tally.add(index, result)
            if (cap := result.decision.budget_stop) and self._is_out_of(cap, result):
                self._tally.budget_stop = cap
        finally:
            self._running.discard(request.halt)
        with self._lock:
            self._ended += 1
            self._progress(self._ended, len(self._tally))

    def _is_out_of(self, cap: str, result: Result) -> bool:
        """Whether the batch's budget stopped the item, rather than the selector's own."""
        budget = self._plan.budget
        if budget is None or getattr(budget, cap, None) is None:
            return False
        if (own := getattr(self._plan.selector.settings.budget, cap)) is None:
            return True
        allowed = own - getattr(result.spent, cap)
        if cap == "seconds":
            return bool(budget.ledger.deadline() - time.monotonic() <= max(allowed, 0))
        if budget.ledger.reserve(rest := Price(**{cap: max(allowed, 0)})):
            return True
        budget.ledger.settle(rest, FREE)
        return False
