"""The Selector: what to generate, how to judge it, and how to pick."""

import asyncio
import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NoReturn, TypedDict, TypeVar, Unpack

from hone_select.assembly import Assembly, Function, Stage
from hone_select.calls.halt import Halt
from hone_select.calls.runner import Runner
from hone_select.calls.threads import in_thread
from hone_select.errors import ConfigError
from hone_select.model.budget import Budget
from hone_select.model.run import Run
from hone_select.model.settings import Fallback, Missing, Policy, Settings
from hone_select.result import Result
from hone_select.session import Request, Session
from hone_select.store.location import StoreName
from hone_select.store.runs import find_run, read_by_id

T = TypeVar("T")
_COMPONENTS = {"generators", "embedder", "gates", "pairwise"}


class Choices(TypedDict, total=False):
    generate: Function | Sequence[Function] | None
    n: int
    vary: Mapping[str, Sequence[Any]]
    fail_count: int | None
    dedup: Literal["exact", "off"] | Function
    similarity: float
    gates: Sequence[Function]
    stages: Sequence[Stage]
    weights: Mapping[str, float]
    missing: Missing
    floor: float | Mapping[str, float] | None
    pairwise: Function | None
    tie_margin: float
    min_confidence: float | None
    ask_person_seconds: float | None
    policy: Policy
    threshold: float | None
    fallback: Fallback
    budget: Budget | None
    before: Function | Sequence[Function]
    after: Function | Sequence[Function]
    input_schema: Any
    output_schema: Any
    local_only: bool


class Selector:
    """Generates candidates, gates and scores them, and picks one by an explicit policy.

    It is checked when built, raising ConfigError; it never changes, and threads may share it.
    """

    # With slots, Prefect stores a selector that is a flow's parameter as its class name alone.
    __slots__ = ("_choices", "parts")
    _choices: dict[str, Any]
    parts: Assembly

    def __init__(self, name: str, **choices: Unpack[Choices]) -> None:
        object.__setattr__(self, "parts", Assembly(name, choices))
        copies = {k: v.copy() if isinstance(v, list | dict) else v for k, v in choices.items()}
        object.__setattr__(self, "_choices", copies)

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def settings(self) -> Settings:
        return self.parts.settings

    @property
    def stages(self) -> tuple[Stage, ...]:
        stages = self._choices.get("stages") or ()
        return (stages,) if isinstance(stages, Stage) else tuple(stages)

    @property
    def fingerprint(self) -> str:
        """Changes with anything that could change a decision, but not with the budget."""
        return self.parts.fingerprint

    def replace(self, **changes: Unpack[Choices]) -> "Selector":
        """A selector like this one, with other settings."""
        return Selector(self.name, **{**self._choices, **changes})

    def without_cuts(self) -> "Selector":
        """Every scorer scores every candidate, as `tune` needs."""
        return self.replace(stages=[Stage(stage.scorers) for stage in self.stages])

    def run(
        self,
        task: Any,
        *,
        candidates: Iterable[Any] | None = None,
        seed: int = 0,
        store: StoreName = None,
        budget: Budget | None = None,
        orchestrate: bool = True,
    ) -> Result:
        """Select for one task, as a Prefect subflow or, with `orchestrate=False`, in process.

        `candidates` are selected among instead of generated ones. `budget` is shared with every
        run that is given the same object. A failing component is recorded, not raised; only a
        bad request, an unusable store, a `before` hook or a ServiceError raises.
        """
        return self.serve(Request(task, candidates, seed, store, budget), orchestrate=orchestrate)

    async def arun(
        self,
        task: Any,
        *,
        candidates: Iterable[Any] | None = None,
        seed: int = 0,
        store: StoreName = None,
        budget: Budget | None = None,
        orchestrate: bool = True,
    ) -> Result:
        """`run` without blocking the event loop. Async components run on the caller's loop."""
        request = Request(task, candidates, seed, store, budget, loop=asyncio.get_running_loop())
        return await off_loop(lambda: self.serve(request, orchestrate=orchestrate), request.halt)

    def resume(
        self,
        run_id: str,
        *,
        task: Any = None,
        store: StoreName = None,
        budget: Budget | None = None,
        orchestrate: bool = True,
    ) -> Result:
        """Complete a stored run, repeating no call that succeeded and asking failed ones again.

        `task` is needed only if it held a secret, since those are not stored.
        """
        request = Request(task, store=store, budget=budget, run_id=run_id)
        return self.serve(self.resumption(request), orchestrate=orchestrate)

    def resumption(self, request: Request) -> Request:
        """The request that takes up `request.run_id`, once this selector is known to fit it."""
        found = find_run(str(request.run_id), request.store)
        earlier = read_by_id(found.database, [found.id])[found.id]
        if changed := _changes(earlier, self.settings):
            raise ConfigError(
                f"run {found.id[:12]} cannot be resumed, as {changed} changed since: undo that, or "
                f"rescore its candidates with `hone-select run TARGET --from {found.id[:12]}`"
            )
        store = found.database.location.with_password
        return dataclasses.replace(request, run_id=found.id, store=store)

    def serve(self, request: Request, *, orchestrate: bool) -> Result:
        """What `run`, `resume`, batches and the command line have in common."""
        session = Session(self.parts, request)
        if orchestrate:
            from hone_select.orchestration.subflow import run_as_subflow

            return run_as_subflow(session)
        return session.run_in_process(Runner())

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a Selector never changes: use selector.replace({name}=...)")

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Selector, self.name, **self._choices), ()

    def __repr__(self) -> str:
        return f"<Selector {self.name!r}>"


async def off_loop(work: Callable[[], T], halt: Halt) -> T:
    """In a thread of its own: the loop's small pool would limit how many selections can wait."""
    future = asyncio.wrap_future(in_thread(work))
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        halt.set()
        future.add_done_callback(lambda done: done.exception())
        raise


def _changes(earlier: Run, settings: Settings) -> str | None:
    """What differs, apart from the budget and components that have answered nothing yet."""
    answered = {call.component for call in earlier.calls if call.ok}

    def view(settings: Settings) -> dict[str, Any]:
        plain = settings.model_dump(exclude={*_COMPONENTS, "stages", "budget"})
        plain["generate"] = len(settings.generators)
        plain["stages"] = [(s.keep_top, s.keep_margin, len(s.scorers)) for s in settings.stages]
        specs = (spec for spec in settings.specs if spec.name in answered)
        return plain | {repr(s.name): s.identity for s in specs}

    before, now = view(earlier.setup.settings), view(settings)
    return ", ".join(name for name in before if before[name] != now.get(name)) or None
