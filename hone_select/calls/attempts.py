"""One attempt at one job: take a turn, call under a time limit, and read what came back."""

import asyncio
import inspect
import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from hone_select import interrupts
from hone_select.calls import meter as meters
from hone_select.calls.account import Account
from hone_select.calls.answers import Answer
from hone_select.calls.component import Component
from hone_select.calls.halt import Halt, Halted
from hone_select.calls.meter import Meter
from hone_select.calls.retry import Outcome, describe, transient
from hone_select.calls.runner import Runner
from hone_select.calls.subjects import Subjects
from hone_select.calls.threads import have_ended, in_thread, wait_for
from hone_select.calls.turns import HELD, NoTurnError, resource_of, slots_of
from hone_select.errors import ServiceError, TransientError
from hone_select.model.budget import Price
from hone_select.model.evidence import Call, Job
from hone_select.model.secrets import scrub


class Attempts:
    """Makes the attempts of one component within one step of one run."""

    def __init__(
        self,
        component: Component,
        *,
        subjects: Subjects,
        account: Account,
        halt: Halt,
        runner: Runner,
        loop: asyncio.AbstractEventLoop | None,
        clock_zero: float,
        time_limits: Callable[[], tuple[float, float]],
    ) -> None:
        self._component, self._spec = component, component.spec
        self._subjects, self._account, self._halt = subjects, account, halt
        self._runner, self._loop, self._clock_zero = runner, loop, clock_zero
        self._context = runner.context_for_user_code()
        self.time_limits = time_limits
        self._slots, self._resource = slots_of(component), resource_of(component)

    def make(self, job: Job, reserved: Price) -> Outcome:
        """Settles what was reserved. Raises only what must stop the whole run."""
        start_by, _ = self.time_limits()
        if (limit := self._spec.global_limit) is None:
            return self._make(job, reserved, start_by)
        with ExitStack() as held:
            slot = self._runner.global_slot(limit, start_by - time.monotonic())
            try:
                interrupts.interruptibly(held.enter_context, slot)
            except TimeoutError:
                return Outcome(self._unmade(job, reserved, stopped="seconds"))
            return self._make(job, reserved, start_by)

    def _make(self, job: Job, reserved: Price, start_by: float) -> Outcome:
        try:
            has_turn = self._take_turns(start_by)
        except NoTurnError as error:
            return Outcome(self._unmade(job, reserved, error=str(error)))
        if not has_turn:
            return Outcome(self._unmade(job, reserved, stopped="seconds"))
        self._account.begin(reserved)
        meter = Meter(sample=job.sample, money_capped=self._account.money_capped)
        started = time.monotonic()
        self._halt.when_set.add(meter.abort)
        if self._resource is not None:
            self._resource.holder = meter
        try:
            answer, fault = self._within_limit(job, meter, started)
        except BaseException:
            meter.abort()
            self._account.settle(reserved, Price(self._spec.cost, meter.usd or 0))
            raise
        finally:
            self._halt.when_set.discard(meter.abort)
            # Given back even after a time-out: one hung call must not starve all the others.
            self._slots.give_back()
        if meter.stderr and "error" in answer:
            answer["error"] += f"; stderr: {scrub(meter.stderr)}"
        usd = self._spec.usd if meter.usd is None else meter.usd
        if meter.aborted and meter.usd is None and reserved.usd:
            usd = reserved.usd  # The service may well bill for an answer that nobody waited for.
        if self._account.is_capped:
            self._account.settle(reserved, Price(self._spec.cost, usd or 0))
        call = Call(
            component=job.component,
            on=job.on,
            sample=job.sample,
            reply=meter.reply and scrub(meter.reply),
            at=round(started - self._clock_zero, 4),
            seconds=max(round(time.monotonic() - started, 6), 1e-6),
            cost=self._spec.cost,
            usd=usd,
            tokens=meter.tokens,
            calls=meter.calls,
            **answer,
        )
        return Outcome(call, fault)

    def _unmade(self, job: Job, reserved: Price, **why: Any) -> Call:
        self._account.release(reserved)
        if self._halt.is_set():
            raise Halted
        return Call(**job._asdict(), at=round(time.monotonic() - self._clock_zero, 4), **why)

    def _take_turns(self, start_by: float) -> bool:
        if not self._slots.take(start_by, self._halt.is_set):
            return False
        has_both = False
        try:
            has_both = self._resource is None or self._resource.take(start_by, self._halt.is_set)
        finally:
            if not has_both:
                self._slots.give_back()
        return has_both

    def _within_limit(
        self, job: Job, meter: Meter, started: float
    ) -> tuple[Answer, TransientError | None]:
        context = self._context.copy()
        timeout = self._spec.timeout_seconds or math.inf
        if timeout == self._account.deadline == math.inf:
            return context.run(self._call, job, meter)
        future = in_thread(lambda: context.run(self._call, job, meter))
        # The deadline can move while we wait.
        while (left := min(started + timeout, self.time_limits()[1]) - time.monotonic()) > 0:
            if have_ended([future], min(left, interrupts.POLL_SECONDS)):
                return future.result()
        meter.abort()
        if self.time_limits()[1] < started + timeout:
            return {"stopped": "seconds"}, None
        if self._component.role == "generator" and self._spec.concurrency == 1:
            # One that is only late may be about to write to the path that the next call uses.
            have_ended([future], min(timeout, self.time_limits()[1] - time.monotonic()))
        return {"error": f"timed out after {timeout:g} s"}, TransientError("")

    def _call(self, job: Job, meter: Meter) -> tuple[Answer, TransientError | None]:
        component = self._component
        meters.CURRENT.set(meter)
        HELD.set((*HELD.get(), self._slots, self._resource))
        subjects = self._subjects.of(component, job)
        try:
            args, kwargs = self._subjects.arguments(component, subjects)
            returned = call_to_end(component.function, args, kwargs, self._loop)
            if meter.aborted and not self._halt.is_set():
                return {"error": "ended too late"}, None
            # Read while the turn is held: the next call may write to the same path.
            return self._subjects.read(component, subjects, returned), None
        except ServiceError as error:
            raise ServiceError(f"{component.spec.name}: {describe(error)}") from None
        except (Exception, SystemExit) as error:  # noqa: BLE001 - user code's faults are evidence
            return {"error": describe(error)}, transient(error)
        finally:
            self._subjects.clean_up(subjects)
            if self._resource is not None:
                self._resource.give_back()


def call_to_end(
    function: Callable[..., Any],
    args: list[Any],
    kwargs: dict[str, Any],
    loop: asyncio.AbstractEventLoop | None,
) -> Any:
    """Call a sync or async function and wait for its value."""
    returned = interrupts.interruptibly(function, *args, **kwargs)
    if type(returned) not in (str, float, bool) and inspect.isawaitable(returned):
        return wait_for(returned, loop)
    return returned
