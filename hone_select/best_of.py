"""`best_of_n`: selection for a function that you already have, in one line."""

import asyncio
import dataclasses
import functools
import inspect
import os
import warnings
from collections import deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, overload

from hone_select.assembly import Stage
from hone_select.calls.component import is_async, name_of
from hone_select.calls.options import options_of, with_options
from hone_select.errors import ConfigError, InputError
from hone_select.model.candidate import Candidate, Score, Variation
from hone_select.model.record import suggest
from hone_select.model.values import Encoder, fields_of
from hone_select.result import Result
from hone_select.selector import Selector, off_loop
from hone_select.session import Request

P = ParamSpec("P")
T = TypeVar("T")
Reward = Callable[[Any, dict[str, Any]], Any]
_CALLS_REMEMBERED = 1_000
_RUN_OPTIONS = ("seed", "store", "budget", "orchestrate")
# On record in place of an output that cannot be recorded, such as None or a client's object.
_STAND_IN = "unrecorded output of attempt"


@dataclass(frozen=True)
class Attempt:
    output: Any
    score: float | None
    error: str | None
    """Why it has no output, or no score."""


@dataclass(frozen=True)
class BestOf:
    """All that one call of a wrapped function did."""

    output: Any
    best_score: float | None
    attempts: list[Attempt]
    stopped_early: bool
    result: Result

    @property
    def attempt_count(self) -> int:
        return len(self.attempts)

    @property
    def scores(self) -> list[float | None]:
        return [attempt.score for attempt in self.attempts]


class Wrapped(Protocol, Generic[P, T]):  # type: ignore[misc]
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T: ...

    def full_result(self, *args: P.args, **kwargs: P.kwargs) -> Any:
        """Call it, and return a BestOf instead of the output alone; awaitable if it is async."""

    def attempts(self, *, all_runs: bool = False) -> list[Attempt]:
        """Those of the last call, or of every call so far (the last 1,000)."""


@overload
def best_of_n(
    fn: Callable[P, T],
    n: int = 3,
    reward: Reward | None = None,
    threshold: float | None = 1,
    fail_count: int | None = None,
    **run_options: Any,
) -> Wrapped[P, T]: ...
@overload
def best_of_n(
    *,
    n: int = 3,
    reward: Reward | None = None,
    threshold: float | None = 1,
    fail_count: int | None = None,
    **run_options: Any,
) -> Callable[[Callable[P, T]], Wrapped[P, T]]: ...
def best_of_n(
    fn: Any = None,
    n: int = 3,
    reward: Reward | None = None,
    threshold: float | None = 1,
    fail_count: int | None = None,
    **run_options: Any,
) -> Any:
    """Call `fn` up to `n` times and return the output with the highest `reward(output, inputs)`.

    It stops at the first reward of `threshold` or more; None tries all `n`. A failed attempt is
    skipped with a warning, and after `fail_count` in a row (default `n`) its exception is raised.
    An output without a reward is returned only if none has one. With no `reward`, it only
    retries. `run_options` are those of `Selector.run`.
    """
    if fn is None:
        settings = {"n": n, "reward": reward, "threshold": threshold, "fail_count": fail_count}
        return functools.partial(best_of_n, **settings, **run_options)
    for name, function in (("fn", fn), ("reward", reward or fn)):
        if not callable(function):
            raise ConfigError(f"best_of_n: {name}={function!r}: give a function")
    if reward is not None and not _takes_two(reward):
        raise ConfigError(f"best_of_n: make {name_of(reward) or 'reward'} take (output, inputs)")
    for name in run_options.keys() - _RUN_OPTIONS:
        raise ConfigError(f"best_of_n: {name}: no such option; {suggest(name, _RUN_OPTIONS)}")
    choices: dict[str, Any] = {"n": n, "fail_count": n if fail_count is None else fail_count}
    if reward is None or threshold is not None:
        choices |= {"policy": "first_above", "threshold": threshold if reward else None}
    history: deque[list[Attempt]] = deque(maxlen=_CALLS_REMEMBERED)
    _Call(fn, reward, choices, (), {}, history)  # Bad settings fail now, not at the first call.

    def full_result(*args: Any, **kwargs: Any) -> BestOf:
        call = _Call(fn, reward, choices, args, kwargs, history)
        return call.run(*call.request(run_options))

    async def full_result_async(*args: Any, **kwargs: Any) -> BestOf:
        call = _Call(fn, reward, choices, args, kwargs, history)
        request, orchestrate = call.request(run_options | {"loop": asyncio.get_running_loop()})
        return await off_loop(lambda: call.run(request, orchestrate), request.halt)

    def best(*args: Any, **kwargs: Any) -> Any:
        return full_result(*args, **kwargs).output

    async def best_async(*args: Any, **kwargs: Any) -> Any:
        return (await full_result_async(*args, **kwargs)).output

    def attempts(*, all_runs: bool = False) -> list[Attempt]:
        runs = list(history)
        return [attempt for run in (runs if all_runs else runs[-1:]) for attempt in run]

    wrapped, full = (best_async, full_result_async) if is_async(fn) else (best, full_result)
    functools.update_wrapper(wrapped, fn, updated=())
    vars(wrapped).update(full_result=full, attempts=attempts)
    return wrapped


def _takes_two(function: Reward) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        return False
    except ValueError:  # Some built-ins have no signature.
        pass
    return True


def _encoded(value: Any) -> Any:
    """None if the value cannot be recorded."""
    try:
        return Encoder().encode(value)
    except InputError:
        return None


def _comes_back_whole(value: Any) -> bool:
    """A Counter, say, is recorded as a plain dict, and a model without its private attributes."""
    if (fields := fields_of(value)) is not None:
        return not getattr(value, "__pydantic_private__", None) and _comes_back_whole(dict(fields))
    if type(value) in (dict, list, tuple, set, frozenset):
        return all(map(_comes_back_whole, value.items() if type(value) is dict else value))
    return (
        type(value) in (str, bytes) or isinstance(value, Enum) or not isinstance(value, Collection)
    )


class _Call:
    """One call of the wrapped function. Its arguments and outputs reach user code untouched."""

    def __init__(
        self,
        fn: Any,
        reward: Reward | None,
        choices: dict[str, Any],
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
        history: deque[list[Attempt]],
    ) -> None:
        self._fn, self._args, self._kwargs, self._history = fn, args, kwargs, history
        self._outputs: dict[int, Any] = {}
        self._faults: dict[int, Exception] = {}
        # A cached Prefect task would give every attempt the first one's answer.
        fresh = fn.with_options(refresh_cache=True) if hasattr(fn, "refresh_cache") else fn

        def attempt(variation: Variation) -> Any:
            try:
                return self._on_record(variation.index, fresh(*args, **kwargs))
            except Exception as fault:
                self._faults[variation.index] = fault
                raise

        async def attempt_async(variation: Variation) -> Any:
            try:
                return self._on_record(variation.index, await fresh(*args, **kwargs))
            except Exception as fault:
                self._faults[variation.index] = fault
                raise

        def rewarded(candidate: Candidate) -> Any:
            assert reward is not None
            return reward(self._behind(candidate.data), self._inputs())

        name = name_of(fn) or "best_of_n"
        generate = attempt_async if is_async(fn) else attempt
        # Never cached, since the record may not hold the real arguments.
        own = (
            {"retries": 0, "concurrency": 1} | options_of(fn) | {"name": "attempt", "version": None}
        )
        scoring = {"scale": "raw"} | options_of(reward) | {"name": "reward", "version": None}
        self._selector = Selector(
            name,
            generate=with_options(generate, own),
            stages=[Stage([with_options(rewarded, scoring)])] if reward else [],
            dedup="off",
            fallback="first_valid",
            **choices,
        )

    def _inputs(self) -> dict[str, Any]:
        bound = inspect.signature(self._fn).bind(*self._args, **self._kwargs)
        bound.apply_defaults()
        return dict(bound.arguments)

    def request(self, options: Mapping[str, Any]) -> tuple[Request, bool]:
        inputs = self._inputs()
        opaque = {k: f"<{type(v).__name__}>" for k, v in inputs.items() if _encoded([v]) is None}
        given = {name: value for name, value in options.items() if name != "orchestrate"}
        # A retried flow could not tell two calls apart by arguments that are not on record.
        request = Request(inputs | opaque, run_id=os.urandom(16).hex() if opaque else None, **given)
        return request, options.get("orchestrate", True)

    def _on_record(self, index: int, output: Any) -> Any:
        self._outputs[index] = output
        if _encoded(output) is None or isinstance(output, Candidate):
            return {_STAND_IN: index, "type": type(output).__name__}
        return output if _comes_back_whole(output) else {_STAND_IN: index, "like": output}

    def _behind(self, data: Any) -> Any:
        return self._outputs[data[_STAND_IN]] if type(data) is dict and _STAND_IN in data else data

    def run(self, request: Request, orchestrate: bool) -> BestOf:
        result = self._selector.serve(request, orchestrate=orchestrate)
        try:
            attempts = self._attempts(result)
        except KeyError:  # Taken up from an earlier attempt of the flow, which held the outputs.
            return self.run(dataclasses.replace(request, run_id=os.urandom(16).hex()), orchestrate)
        self._history.append(list(attempts.values()))
        settings, streak = self._selector.settings, 0
        for index, attempt in attempts.items():
            streak = streak + 1 if result.run.generations[index].error else 0
            if streak in (settings.fail_count, settings.n) and index in self._faults:
                raise self._faults[index]
            if attempt.error:
                fate = "failed" if streak else "has no reward"
                what = f"{settings.name}: attempt {index + 1} {fate}"
                warnings.warn(f"{what}: {attempt.error}", RuntimeWarning, stacklevel=4)
        best = attempts[result.raise_if_no_winner().index]
        return BestOf(
            best.output, best.score, list(attempts.values()), len(attempts) < settings.n, result
        )

    def _attempts(self, result: Result) -> dict[int, Attempt]:
        entries = {entry.index: entry for entry in result.ranking}
        attempts = {}
        for index, call in sorted(result.run.generations.items()):
            if call.error:
                attempts[index] = Attempt(None, None, call.error)
            elif entry := entries.get(index):
                # The very object, unless the function has since changed it or its file.
                is_intact = _encoded(self._outputs.get(index)) == call.value["data"]
                output = self._outputs[index] if is_intact else self._behind(entry.data)
                score = entry.scores.get("reward", Score(None))
                attempts[index] = Attempt(output, score.value, score.error)
        return attempts
