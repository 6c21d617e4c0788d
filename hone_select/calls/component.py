"""The one adapter between the engine and any callable that a user hands it.

A ready-made component, such as a judge or a command, is a callable object that may also have:

- `hone_options`: the decorators' options, and the Spec fields `remote` and `reads_spend`;
- `hone_identity()`: JSON for all that its answers depend on, in place of its code;
- `hone_cached`: true if that identity is enough to cache by, with no declared version;
- `hone_role`: the one role that it can play;
- `hone_ready()`: raises ConfigError if no call could work, as without a key;
- `hone_local`: whether the model that it calls is known to be on this machine;
- `hone_quote(*arguments, likely=False)`: the most that one call can cost in dollars, or with
  `likely` what it probably will; None if unknown. Without arguments, a call of ordinary size.
"""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from hone_select.calls.fingerprint import fingerprint
from hone_select.calls.options import options_of
from hone_select.errors import ConfigError
from hone_select.model.record import checked
from hone_select.model.settings import Role, Spec

CONCURRENCY_WHEN_WAITING = 8
_SIGNATURES: dict[Role, str] = {
    "generator": "(task, variation)",
    "gate": "(candidate) or (candidate, task)",
    "scorer": "(candidate) or (candidate, task)",
    "pairwise": "(first, second) or (first, second, task)",
    "list": "(candidates) or (candidates, task)",
    "embedder": "(values)",
}


_PLACES: dict[Role, str] = {
    "generator": "generate=",
    "gate": "gates=",
    "scorer": "a Stage",
    "pairwise": "pairwise= under a policy that plays matches",
    "list": "pairwise= under policy='judge_pick'",
    "embedder": "dedup=",
}


def _layers(function: Any) -> Iterator[Any]:
    """The callable, then whatever it wraps."""
    while function is not None:
        yield function
        is_partial = isinstance(function, functools.partial)
        function = function.func if is_partial else getattr(function, "__wrapped__", None)


def _is_prefect(function: Any) -> bool:
    return type(function).__module__ in ("prefect.tasks", "prefect.flows")


def name_of(function: Any) -> str | None:
    """The declared name, or the function's or class's own. A lambda has none."""
    if "name" in (options := options_of(function)):
        return str(options["name"])
    *_, inner = _layers(function)
    name = getattr(inner, "__name__", type(inner).__name__)
    return None if name == "<lambda>" else name


class Component:
    def __init__(self, function: Any, role: Role, name: str) -> None:
        layers = list(_layers(function))
        self.function, self.role = function, role
        self.innermost = layers[-1]
        self.is_prefect = any(map(_is_prefect, layers))
        options = options_of(function)
        if role != "scorer" and (misplaced := options.keys() & {"scale", "samples"}):
            raise ConfigError(
                f"{name} is a scorer, with {min(misplaced)}=, so it cannot be a {role}"
            )
        if (own_role := self._declared("hone_role", role)) != role:
            raise ConfigError(
                f"{name} is a {type(self.innermost).__name__}, which goes in {_PLACES[own_role]}, "
                f"not in {_PLACES[role]}"
            )
        if options.get("remote") or is_async(function):
            options = {"concurrency": CONCURRENCY_WHEN_WAITING} | options
        code, self.values_when_built = fingerprint(function)
        self.spec = checked(Spec, f"{role} {name!r}", options | {"name": name, "code": code})
        self.is_cached = self.spec.version is not None or self._declared("hone_cached", False)
        self.is_local: bool = self._declared("hone_local", True)
        self.quote: Callable[..., float | None] | None = self._declared("hone_quote", None)
        self.check_ready: Callable[[], None] = self._declared("hone_ready", lambda: None)
        self._extras = _extras(function, role, name)
        self.takes_task = "task" in self._extras

    def _declared(self, name: str, default: Any) -> Any:
        # A proxy or a mock would make up any attribute that it is asked for.
        is_there = inspect.getattr_static(self.innermost, name, None) is not None
        return getattr(self.innermost, name) if is_there else default

    def arguments(self, subjects: list[Any], task: Any) -> tuple[list[Any], dict[str, Any]]:
        """`subjects` are the candidates in question, or a generator's variation."""
        args, kwargs = ([], {}) if self.role == "generator" else (subjects, {})
        for name, keyword in self._extras.items():
            value = task if name == "task" else subjects[0]
            if keyword:
                kwargs[name] = value
            else:
                args = [*args, value]
        return args, kwargs


def is_async(function: Any) -> bool:
    return any(
        inspect.iscoroutinefunction(layer)
        or inspect.iscoroutinefunction(inspect.getattr_static(layer, "__call__", None))
        for layer in _layers(function)
    )


def _extras(function: Any, role: Role, name: str) -> dict[str, bool]:
    """Which of `task` and `variation` the function takes, in order, and if by keyword."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-ins have none.
        return {"task": False, "variation": False} if role == "generator" else {}
    subjects = {"generator": 0, "pairwise": 2}.get(role, 1)
    offered = {"generator": ["task", "variation"], "embedder": []}.get(role, ["task"])
    parameters = list(signature.parameters.values())
    takes_any = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    rest = [p for p in parameters[subjects:] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    by_name = [p.name for p in rest if p.name in offered]
    unnamed = [extra for extra in offered if extra not in by_name]
    extras: dict[str, bool] = {}
    skipped = False
    for parameter in rest:
        by_keyword = skipped or parameter.kind is parameter.KEYWORD_ONLY
        # An optional parameter under another name is the function's own setting.
        is_required = parameter.default is parameter.empty
        if parameter.name in by_name:
            extras[parameter.name] = by_keyword
        elif unnamed and is_required and not by_keyword:
            extras[unnamed.pop(0)] = False
        else:
            skipped = True
    if takes_any and not skipped:
        extras |= dict.fromkeys(unnamed, False)
    positional = subjects + sum(not by_keyword for by_keyword in extras.values())
    try:
        signature.bind(
            *[None] * positional, **{n: None for n, keyword in extras.items() if keyword}
        )
    except TypeError:
        raise ConfigError(
            f"{role} {name!r} takes ({', '.join(signature.parameters)}): "
            f"make it take {_SIGNATURES[role]}"
        ) from None
    return extras
