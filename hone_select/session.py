"""One run from start to end: its task, its record, its stages and its hooks."""

import asyncio
import dataclasses
import functools
import os
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hone_select import interrupts, tracing
from hone_select.assembly import Assembly, checked_budget
from hone_select.calls.account import Account
from hone_select.calls.attempts import call_to_end
from hone_select.calls.component import name_of
from hone_select.calls.drafts import draft_of
from hone_select.calls.halt import Halt
from hone_select.calls.live import LiveEvidence, Progress
from hone_select.calls.retry import describe
from hone_select.calls.runner import Runner
from hone_select.calls.subjects import Subjects, copier
from hone_select.errors import ConfigError, InputError
from hone_select.model.budget import Budget, Ledger, Price
from hone_select.model.decision import Decision
from hone_select.model.evidence import Call, Draft, Job
from hone_select.model.run import Run, Setup
from hone_select.model.secrets import HIDDEN, lasting_part, remember_secrets_in
from hone_select.model.settings import GIVEN, MAX_CANDIDATES
from hone_select.model.values import Json, TaskEncoder, decode, digest, native
from hone_select.result import Entry, Result
from hone_select.stages.order import decide
from hone_select.store.database import open_database
from hone_select.store.files import KeptFiles, file_digest
from hone_select.store.location import StoreName, locate
from hone_select.store.recorder import Recorder
from hone_select.store.runs import read_by_id


@dataclass(frozen=True)
class Request:
    """All that one run is asked with."""

    task: Any
    candidates: Iterable[Any] | None = None
    seed: int = 0
    store: StoreName = None
    budget: Budget | None = None
    run_id: str | None = None
    """If the store has a run by this id, it is taken up where it stopped."""
    target: str | None = None
    progress: Progress | None = None
    eager: bool = True
    """False leaves free and quick calls unwritten until the run ends."""
    loop: asyncio.AbstractEventLoop | None = None
    halt: Halt = field(default_factory=Halt)


def encode_task(task: Any) -> tuple[Json, str, dict[str, str]]:
    """The task as recorded, an id that also covers the files it names, and its secrets."""
    encoder = TaskEncoder()
    try:
        encoded = encoder.encode(task, key="")
        contents = [file_digest(path) for path in encoder.paths if path.is_file()]
    except (InputError, OSError) as error:
        raise InputError(f"the task cannot be used: {error}") from None
    secrets = {name: lasting_part(name, text) for name, text in encoder.secrets.items()}
    return encoded, digest([encoded, contents, secrets])[:32], encoder.secrets


class Session:
    """Building one checks the request and spends nothing; `open` then runs the `before` hooks."""

    def __init__(self, parts: Assembly, request: Request) -> None:
        self.parts, self.request, self.settings = parts, request, parts.settings
        self._owner = owner = f"Selector({self.settings.name!r})"
        self.seed = native(request.seed)
        if type(self.seed) is not int:
            raise ConfigError(f"{owner}: seed={self.seed!r}: make it a whole number")
        if request.budget is not None and checked_budget(owner, request.budget).usd is not None:
            parts.check_prices()
        if request.eager:
            remember_secrets_in(os.environ)
        parts.check_ready(generating=request.candidates is None)
        self.location = locate(request.store)
        if self.settings.local_only and not self.location.is_local:
            raise ConfigError(
                f"{owner}: local_only=True, but the store {self.location} is on another machine: "
                "name a local one"
            )
        self._database = open_database(self.location, create=True)
        self._kept = KeptFiles(self.location.files_folder)
        self.given = None if request.candidates is None else self._drafts(request.candidates)

    def _drafts(self, candidates: Iterable[Any]) -> list[Draft]:
        if isinstance(candidates, str | bytes | Mapping | Path) or not isinstance(
            candidates, Iterable
        ):
            raise InputError(f"candidates={reprlib.repr(candidates)}: make it a list of candidates")
        drafts = []
        for number, candidate in enumerate(candidates, 1):
            if number > MAX_CANDIDATES:
                raise InputError(f"there are over {MAX_CANDIDATES:,} candidates: split them up")
            try:
                own = candidate.as_candidate() if isinstance(candidate, Entry) else candidate
                drafts.append(draft_of(own, self._kept))
            except InputError as error:
                raise InputError(f"candidate {number} cannot be used: {error}") from None
        return drafts

    def open(self, run_id: str | None = None, earlier: Run | None = None) -> None:
        """Take up the run with this id, or the request's, if the store has it; else start one."""
        run_id = run_id or self.request.run_id
        if earlier is None and run_id is not None:
            earlier = read_by_id(self._database, [run_id]).get(run_id)
        self.run_id = run_id or os.urandom(16).hex()
        self._earlier = earlier
        if earlier is not None:
            self._task = self._task_of(earlier)
            self.setup = earlier.setup.model_copy(update={"settings": self.settings})
            return
        if self.given is None and not self.settings.generators:
            raise ConfigError(f"{self._owner} has no generator: set generate=, or pass candidates=")
        self._task = self._prepared(self.request.task)
        encoded, task_id, _ = encode_task(self._task)
        self.setup = Setup(
            settings=self.settings,
            task=encoded,
            task_id=task_id,
            seed=self.seed,
            given=None if self.given is None else len(self.given),
            target=self.request.target,
            folder=self.request.target and str(Path.cwd()),
        )

    def _prepared(self, task: Any) -> Any:
        if self.parts.input_schema and (fault := self.parts.input_schema.fault_in(task)):
            raise InputError(f"the task does not fit the input_schema of {self._owner}: {fault}")
        return self._rewritten(task)

    def _rewritten(self, task: Any) -> Any:
        if self.parts.before:
            task = copier(task)()
        for hook in self.parts.before:
            rewritten = call_to_end(hook, [task], {}, self.request.loop)
            task = task if rewritten is None else rewritten
        return task

    def _task_of(self, earlier: Run) -> Any:
        """The stored task, with the secrets that were left out of it taken from the given one."""
        given = self.request.task

        @functools.cache
        def from_given() -> dict[str, str]:
            return encode_task(given)[2]

        @functools.cache
        def from_hooks() -> dict[str, str]:
            """The one reason to run them again, as only they know a key that they added."""
            task = decode(earlier.setup.task) if given is None else given
            return encode_task(self._rewritten(task))[2]

        def secret(name: str) -> str:
            value = from_given().get(name) or from_hooks().get(name, HIDDEN)
            if value == HIDDEN:
                raise InputError(
                    f"the task of run {earlier.id[:12]} held {name!r}, which is never stored: "
                    "pass the task again, as in selector.resume(run_id, task=task)"
                )
            return value

        try:
            return decode(earlier.setup.task, secret=secret, strict=True)
        except LookupError as error:
            raise InputError(f"the task cannot be rebuilt, as {error}: import it first") from None

    @interrupts.deferred()
    def execute(self, runner: Runner) -> Run:
        """Run the stages. If this is interrupted, the record holds all that had ended."""
        request, earlier = self.request, self._earlier
        limits = [spec.global_limit for spec in self.settings.specs if spec.global_limit]
        interrupts.interruptibly(runner.check_limits, limits)
        self._recorder = recorder = Recorder(
            self._database, self.run_id, self.setup, runner.link, earlier, eager=request.eager
        )
        ended = {job: call for job, call in earlier.answers.items() if call.ok} if earlier else {}
        for index, draft in enumerate(self.given or () if earlier is None else ()):
            call = ended[Job(GIVEN, (index,))] = Call(component=GIVEN, on=(index,), value=draft)
            recorder.queue(recorder.root, call)
        if request.eager:
            recorder.begin()
        account = self._account()
        request.halt.when_set.add(account.close)  # A call in this thread may take long to end.
        evidence = LiveEvidence(
            settings=self.settings,
            components=self.parts.components,
            subjects=Subjects(self.setup, self._task, self._kept),
            account=account,
            recorder=recorder,
            runner=runner,
            halt=request.halt,
            loop=request.loop,
            progress=request.progress,
            ended=ended,
        )
        try:
            decision = decide(self.setup, evidence)
            interrupts.raise_if_interrupted()
        except BaseException:
            request.halt.set()
            recorder.finish(None)
            raise
        else:
            return recorder.finish(decision)
        finally:
            account.close()
            self._kept.release()

    def _account(self) -> Account:
        ledgers = [Ledger(self.settings.budget)]
        if self.request.budget is not None:
            ledgers.append(self.request.budget.ledger)
        if self._earlier is None:
            return Account(self.run_id, ledgers, Price(), 0)
        spent = self._earlier.spent
        return Account(self.run_id, ledgers, Price(spent.cost, spent.usd), spent.seconds)

    def run_in_process(self, runner: Runner) -> Result:
        self.open()
        run = self.execute(runner)
        tracing.export(run)
        return self.conclude(run)

    @interrupts.deferred()
    def conclude(self, run: Run, warnings: Iterable[str] = ()) -> Result:
        """Run the `after` hooks. Nothing that fails from here on may cost the caller the winner."""
        assert run.decision is not None
        decision = _with_warnings(run.decision, [*warnings, *self._run_after_hooks(run)])
        if decision is not run.decision:
            run = self._recorder.finish(decision)
        if failure := self._recorder.failure or self._kept.failure:
            unrecorded = f"this run is not fully recorded: {failure}"
            run = dataclasses.replace(run, decision=_with_warnings(decision, [unrecorded]))
        return Result(run)

    def _run_after_hooks(self, run: Run) -> Iterable[str]:
        assert run.decision is not None
        on = () if run.decision.winner is None else (run.decision.winner,)
        for place, hook in enumerate(self.parts.after):
            job = Job(f"after hook {name_of(hook) or place + 1}", on, place)
            if job in run.answers and run.answers[job].ok:
                continue
            error = None
            try:
                call_to_end(hook, [Result(run)], {}, self.request.loop)
            except (Exception, SystemExit) as fault:  # noqa: BLE001 - user code
                error = describe(fault)
                yield f"the {job.component} failed: {error}"
            call = Call(**job._asdict(), error=error, at=self._recorder.now())
            self._recorder.add(self._recorder.root, call)


def _with_warnings(decision: Decision, warnings: list[str]) -> Decision:
    if not warnings:
        return decision
    return decision.model_copy(update={"warnings": (*decision.warnings, *warnings)})
