"""Answers the stages' questions: from this run's record, from the cache, or by calling."""

import asyncio
import functools
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import TypeAdapter

from hone_select.calls.account import Account
from hone_select.calls.attempts import Attempts
from hone_select.calls.component import Component
from hone_select.calls.halt import Halt, Halted
from hone_select.calls.pricing import Groups, Pricing
from hone_select.calls.retry import Outcome, retried
from hone_select.calls.runner import NoAnswerError, Runner
from hone_select.calls.subjects import Subjects
from hone_select.calls.threads import together
from hone_select.calls.turns import queues_of
from hone_select.model.budget import FREE, Price
from hone_select.model.evidence import Call, Job
from hone_select.model.run import Span
from hone_select.model.settings import GIVEN, PERSON, Settings
from hone_select.model.values import digest
from hone_select.model.wording import counted
from hone_select.stages.gate import cheapest_first
from hone_select.store.recorder import Recorder

T = TypeVar("T")
Progress = Callable[[str, int, int], None]
"""Told a component's name, how many of its calls have ended, and how many were asked for."""


@functools.cache
def _calls_by_key() -> TypeAdapter[dict[str, Call]]:
    return TypeAdapter(dict[str, Call])


def _lets_through(call: Call) -> bool:
    return call.ok and call.value is not False


@dataclass
class LiveEvidence:
    settings: Settings
    components: Mapping[str, Component]
    subjects: Subjects
    account: Account
    recorder: Recorder
    runner: Runner
    halt: Halt
    loop: asyncio.AbstractEventLoop | None
    progress: Progress | None
    ended: dict[Job, Call]
    """No job in here is asked again. A resumed run starts with its earlier successes."""

    def __post_init__(self) -> None:
        self._pricing = Pricing(self.settings, self.components, self.subjects, self.account)
        self._span = self.recorder.root
        self._keys: dict[Job, str] = {}
        self._hits: dict[Job, Call] = {}
        self._makers = self.settings.makers
        self._has_let_through: set[str] = set()
        for call in list(self.ended.values()):
            self._settle(call)

    def step(self, name: str, work: Callable[[], T], describe: Callable[[T], str]) -> T:
        def traced() -> T:
            with self.recorder.span(name, self.runner.span_attributes()) as self._span:
                try:
                    return work()
                finally:
                    self._span = self.recorder.root

        return self.runner.stage(name, traced, describe)

    def ask(self, groups: Groups) -> dict[Job, Call]:
        jobs = [job for group in groups for job in group]
        if jobs[0].component == PERSON:
            self._ask_person(jobs[0])
        elif jobs[0].component != GIVEN:
            self._ask_components(groups, jobs)
        return {job: self.ended[job] for job in jobs}

    def _ask_person(self, job: Job) -> None:
        if job in self.ended:
            return
        seconds = min(
            self.settings.ask_person_seconds or 0, self.account.deadline - time.monotonic()
        )
        answer: dict[str, Any]
        try:
            shown = [self.subjects.candidate(index, blind=True) for index in job.on]
            answer = {"value": self.runner.ask_person(shown, seconds)}
        except NoAnswerError as error:
            answer = {"error": str(error)}
        self._end(self._span, Call(**job._asdict(), at=self.recorder.now(), **answer))
        self.recorder.flush()

    def _ask_components(self, groups: Groups, jobs: Sequence[Job]) -> None:
        self._look_up(jobs)
        if not self.account.is_capped:
            self._perform(dict.fromkeys(jobs, FREE))
            return
        while groups:
            free = self.ended.keys() | self._hits.keys()
            waiting = {job for group in groups for job in group}
            answers = (self.ended[job] for job in jobs if job not in waiting)
            passed = sum(map(_lets_through, answers))
            admitted, groups, cap = self._pricing.admit(groups, free, passed)
            if not admitted:
                for job in (job for group in groups for job in group if job not in self.ended):
                    self._stop(self._span, job, cap)
                return
            self._perform(admitted)

    def _look_up(self, jobs: Sequence[Job]) -> None:
        keys = {
            job: self.subjects.cache_key(component, job)
            for job in jobs
            if (component := self.components[job.component]).is_cached
        }
        self._keys |= keys
        if keys and not self.runner.refreshes_cache():
            self._accept(self.recorder.cached(list(keys.values())), list(keys))

    def _accept(self, cached: Mapping[str, Call], jobs: Sequence[Job]) -> None:
        for job in jobs:
            call = cached.get(self._keys[job])
            if call is None or job in self.ended or job in self._hits:
                continue
            if job.component not in self._makers or self.subjects.is_usable(call.value):
                self._hits[job] = replace(call, on=job.on, cached=True, at=self.recorder.now())

    def _perform(self, admitted: Mapping[Job, Price]) -> None:
        by_component: dict[str, dict[Job, Price]] = {}
        for job, price in admitted.items():
            by_component.setdefault(job.component, {})[job] = price

        def work(component: Component) -> Callable[..., object]:
            reserved = by_component[component.spec.name]
            if component.role == "scorer":
                return functools.partial(self._score, component, reserved)
            return functools.partial(self._call_all, component, reserved, self._span)

        queues = queues_of([self.components[name] for name in by_component])
        together([functools.partial(self._share_time, list(map(work, own))) for own in queues])
        if paused := {job: price for job, price in admitted.items() if job not in self.ended}:
            self._perform(paused)

    def _share_time(self, works: Sequence[Callable[..., object]]) -> None:
        """A candidate needs all its stage's scores, so a slow scorer must not take all the time."""
        for done, work in enumerate(works[:-1]):
            now = time.monotonic()
            work(pause_at=now + (self.account.deadline - now) / (len(works) - done))
        works[-1]()

    def _score(
        self, component: Component, reserved: dict[Job, Price], pause_at: float = math.inf
    ) -> None:
        """One scorer's calls as a step of their own, which the orchestrator may have cached."""
        jobs = list(reserved)
        draw = max(job.sample for job in jobs)
        name = component.spec.name + (f" (draw {draw + 1})" if draw else "")

        def key() -> str | None:
            return digest(sorted(self._keys[job] for job in jobs)) if component.is_cached else None

        def work() -> tuple[str | None, str]:
            self._call_all(component, reserved, span, pause_at)
            calls = [self.ended[job] for job in jobs if job in self.ended]
            good = sum(call.ok for call in calls)
            cached = sum(call.cached for call in calls)
            line = f"{name}: {good} of {counted(len(jobs), 'score')}, {cached} from the cache"
            if good < len(jobs) or not component.is_cached or self.runner.link.flow_run_id is None:
                return None, line
            by_key = {self._keys[call.job]: call for call in calls}
            return _calls_by_key().dump_json(by_key, exclude_defaults=True).decode(), line

        with self.recorder.span(name, {}) as span:
            earlier = self.runner.scoring(component.spec.name, name, key, work, span.attributes)
            if earlier is not None and any(job not in self.ended for job in jobs):
                self._accept(_calls_by_key().validate_json(earlier), jobs)
                self._call_all(component, reserved, span)

    def _call_all(
        self,
        component: Component,
        reserved: dict[Job, Price],
        span: Span,
        pause_at: float = math.inf,
    ) -> None:
        spec, due = component.spec, []
        for job, price in reserved.items():
            if job in self._hits and job not in self.ended:
                self.account.release(price)
                self._end(span, self._hits[job])
            elif job not in self.ended:
                due.append(job)
        if not due:
            return
        has_more = self._has_work_after(component, pause_at)
        attempts = Attempts(
            component,
            subjects=self.subjects,
            account=self.account,
            halt=self.halt,
            runner=self.runner,
            loop=self.loop,
            clock_zero=self.recorder.clock_zero,
            # Time is left for later stages only once there is something to spend it on.
            time_limits=lambda: self.account.time_limits(
                component.role, leave_time=has_more and self._has_passed_on(component)
            ),
        )
        if spec.cost or spec.usd or spec.model or spec.remote:
            self.recorder.begin()
        queue, done = iter(due), []

        def lane(jobs: Iterable[Job] = queue) -> None:
            for job in jobs:
                try:
                    self._call(component, attempts, job, reserved[job], span)
                except BaseException:
                    list(queue)  # So that the other lanes start nothing more.
                    raise
                if self.progress is not None:
                    done.append(job)
                    self.progress(spec.name, len(done), len(due))
                if pause_at < time.monotonic() < self.account.deadline:
                    return

        if self._pricing.is_unpriced(component):
            lane([next(queue)])  # Alone, to learn what the others will cost.
        together([lane] * (1 if spec.resource else min(spec.concurrency, len(due))))

    def _has_work_after(self, component: Component, pause_at: float) -> bool:
        if component.role == "scorer":
            return pause_at < math.inf
        if self.settings.stages:
            return True
        gates = cheapest_first(self.settings.gates)
        return bool(gates) and component.spec.name != gates[-1].name

    def _has_passed_on(self, component: Component) -> bool:
        if component.role == "generator":
            return bool(self.subjects.generations)  # Any generator's candidate will do.
        return component.spec.name in self._has_let_through

    def _call(
        self,
        component: Component,
        attempts: Attempts,
        job: Job,
        reserved: Price,
        span: Span,
    ) -> None:
        def attempt(reserved: Price) -> Outcome:
            outcome = attempts.make(job, reserved)
            self._pricing.learn(outcome.call)
            self.recorder.add(span, outcome.call, self._keys.get(job))
            if self.halt.is_set():
                raise Halted
            return outcome

        def again() -> Outcome | None:
            price = self._pricing.price(component, job)
            # A retry must not take what is kept for other candidates' first attempts.
            return None if self.account.reserve_beside_room(price) else attempt(price)

        price = self._pricing.top_up(component, reserved) if self.account.money_capped else reserved
        if isinstance(price, str):
            self._stop(span, job, price)
            return
        call, fault = first = attempt(price)
        if fault is not None:
            retries, start_by = component.spec.retries, attempts.time_limits()[0]
            call = retried(first, again, retries=retries, deadline=start_by, sleep=self.halt.sleep)
        self._settle(call)

    def _stop(self, span: Span, job: Job, cap: str | None) -> None:
        self._end(span, Call(**job._asdict(), stopped=cap, at=self.recorder.now()))

    def _end(self, span: Span, call: Call) -> None:
        self.recorder.add(span, call)
        self._settle(call)

    def _settle(self, call: Call) -> None:
        self.ended[call.job] = call
        if _lets_through(call):
            self._has_let_through.add(call.component)
        if call.ok and call.component in self._makers:
            self.subjects.generations[call.on[0]] = call
