"""The optional decorators, which say what a function costs and how it may be called."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Literal, Protocol, TypedDict, TypeVar, Unpack, cast, overload

from hone_select.errors import ConfigError
from hone_select.model.record import checked, suggest
from hone_select.model.settings import Spec

F = TypeVar("F", bound=Callable[..., Any])


class Options(TypedDict, total=False):
    version: str
    """Declaring one turns on caching across runs. Bump it when the answers would change."""
    cost: float
    usd: float
    model: str
    family: str
    retries: int
    timeout_seconds: float
    concurrency: int
    resource: str
    global_limit: str
    """A Prefect global concurrency limit, of which each call takes one slot."""


class ScorerOptions(Options, total=False):
    scale: tuple[float, float] | Literal["relative", "raw"]
    samples: int


def checked_options(owner: str, options: Any, allowed: type = Options) -> dict[str, Any]:
    """The options as given, once they are known to be valid."""
    known = {"name": str} | allowed.__annotations__
    for name in options.keys() - known.keys():
        remedy = suggest(name, known)
        if name in ScorerOptions.__annotations__:
            remedy = "only scorers take it"
        raise ConfigError(f"{owner}: {name}={options[name]!r}: no such option; {remedy}")
    checked(Spec, owner, {"name": "unnamed", **options})
    return dict(options)


def options_of(function: object) -> dict[str, Any]:
    """What a decorator, or a ready-made component such as a judge, declared."""
    if isinstance(function, functools.partial):
        return options_of(function.func)
    declared = getattr(function, "hone_options", None)
    return declared if isinstance(declared, dict) else {}


def with_options(function: F, options: dict[str, Any]) -> F:
    """A wrapper, so that the same function can be declared twice with different options."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return await function(*args, **kwargs)

    wrapper = awaited if inspect.iscoroutinefunction(function) else plain
    declared = functools.update_wrapper(wrapper, function, updated=())
    vars(declared)["hone_options"] = options_of(function) | options
    return cast(F, declared)


class _Named(Options, total=False):
    name: str


class _NamedScorer(ScorerOptions, total=False):
    name: str


class _Decorator(Protocol):
    @overload
    def __call__(self, function: F, /, **options: Unpack[_Named]) -> F: ...
    @overload
    def __call__(self, /, **options: Unpack[_Named]) -> Callable[[F], F]: ...


class _ScorerDecorator(Protocol):
    @overload
    def __call__(self, function: F, /, **options: Unpack[_NamedScorer]) -> F: ...
    @overload
    def __call__(self, /, **options: Unpack[_NamedScorer]) -> Callable[[F], F]: ...


def _decorator(role: str, allowed: type, doc: str) -> Any:
    def decorator(function: Any = None, /, **options: Any) -> Any:
        declared = checked_options(f"@{role}", options, allowed)
        if function is None:
            return lambda function: with_options(function, declared)
        if not callable(function):
            raise ConfigError(f"@{role}({function!r}): name each option, as in @{role}(name=...)")
        return with_options(function, declared)

    decorator.__name__ = decorator.__qualname__ = role
    decorator.__doc__ = doc
    return decorator


generator: _Decorator = _decorator(
    "generator", Options, "Declares `f(task, variation)`, which returns one candidate."
)
gate: _Decorator = _decorator(
    "gate", Options, "Declares `f(candidate, task)`, which returns a bool or a Verdict."
)
scorer: _ScorerDecorator = _decorator(
    "scorer", ScorerOptions, "Declares `f(candidate, task)`, which returns a number or a Score."
)
pairwise: _Decorator = _decorator(
    "pairwise", Options, 'Declares `f(first, second, task)`: "first", "second" or "tie".'
)
