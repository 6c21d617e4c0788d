"""Digests of a function's own code and of the simple values bound to it.

"Own code" is the function, what it wraps or closes over, and the helpers that it names in its
own module. Values that this code itself changes, such as a counter or a log, are state rather
than settings and are left out, as are secrets and anything large or opaque.
"""

import dataclasses
import dis
import enum
import functools
import inspect
import re
from collections.abc import Iterator
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from pydantic import BaseModel

from hone_select.model.secrets import is_secret_name, remember_secret
from hone_select.model.values import digest

_MOST_ITEMS = 10_000
_DEEPEST = 12
_MUTATORS = {
    *("append", "appendleft", "extend", "insert", "add", "update", "setdefault"),
    *("pop", "popleft", "popitem", "remove", "discard", "clear", "sort", "reverse"),
}
_SCALARS = (str, bytes, int, float, complex, type(None), PurePath, enum.Enum, range)


class Fingerprint(NamedTuple):
    code: str
    values: str


class _Facts(NamedTuple):
    code: str
    global_names: tuple[str, ...]
    attributes: tuple[str, ...]
    changed: frozenset[str]


def fingerprint(function: Any) -> Fingerprint:
    walk = _Walk()
    walk.callable(function, "")
    values = [(name, text) for name, text in walk.values if name not in walk.changed]
    return Fingerprint(digest(walk.code)[:12], digest(values))


class _Walk:
    def __init__(self) -> None:
        self.code: list[str] = []
        self.values: list[tuple[str, Any]] = []
        self.changed: set[str] = set()
        # Holding what was seen keeps its id from being used again.
        self._seen: dict[object, Any] = {}

    def callable(self, function: Any, name: str) -> None:
        if id(function) in self._seen:
            return
        self._seen[id(function)] = function
        if hasattr(type(function), "hone_identity"):
            # A ready-made component knows better what its answers depend on.
            self.code.append(digest([type(function).__qualname__, function.hone_identity()]))
        elif isinstance(function, functools.partial):
            self.callable(function.func, name)
            self._bind("", function.args)
            self._bind("", function.keywords)
        elif isinstance(function, MethodType):
            self._method(function.__func__, function.__self__)
        elif isinstance(function, FunctionType):
            self._function(function)
        elif hasattr(function, "__wrapped__"):
            self.callable(function.__wrapped__, name)
        elif isinstance(call := inspect.getattr_static(function, "__call__", None), FunctionType):
            self._method(call, function)
        else:
            self.code.append(getattr(function, "__qualname__", type(function).__qualname__))
            if getattr(function, "__name__", None) not in _MUTATORS:
                self._bind(name, getattr(function, "__self__", None))

    def _method(self, function: Any, owner: Any) -> None:
        self.callable(function, "")
        if not isinstance(function := inspect.unwrap(function), FunctionType):
            return
        for name in _facts(function.__code__).attributes:
            if (id(owner), name) in self._seen:
                continue
            self._seen[id(owner), name] = owner
            member = inspect.getattr_static(owner, name, None)
            if isinstance(member, property):
                member = member.fget
            if isinstance(member, FunctionType):
                if member.__module__ == function.__module__:
                    self._method(member, owner)
            elif inspect.ismemberdescriptor(member):
                self._bind(name, getattr(owner, name, None))
            elif member is not None:
                self._bind(name, member)

    def _function(self, function: FunctionType) -> None:
        code = function.__code__
        if "hone_options" in vars(function) and code.co_qualname.startswith("with_options."):
            self.callable(vars(function)["__wrapped__"], "")
            return
        facts = _facts(code)
        self.code.append(facts.code)
        self.changed |= facts.changed
        with_defaults = reversed(code.co_varnames[: code.co_argcount])
        bound = dict(zip(with_defaults, reversed(function.__defaults__ or ()), strict=False))
        bound |= function.__kwdefaults__ or {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                bound[name] = cell.cell_contents
            except ValueError:  # Assigned later in the enclosing function.
                continue
        for name in facts.global_names:
            value = function.__globals__.get(name)
            if not callable(value) or getattr(value, "__module__", "") == function.__module__:
                bound.setdefault(name, value)
        for name, value in bound.items():
            self._bind(name, value)

    def _bind(self, name: str, value: Any) -> None:
        self.values.append((name, self._simple(name, value, 0)))

    def _simple(self, name: str, value: Any, depth: int) -> Any:
        if isinstance(value, str) and is_secret_name(name):
            remember_secret(value)
            return None
        if isinstance(value, _SCALARS):
            return repr(value)
        if isinstance(value, re.Pattern):
            return repr((value.pattern, value.flags))
        if depth > _DEEPEST:
            return None
        if isinstance(value, list | tuple | set | frozenset | dict):
            if len(value) > _MOST_ITEMS:
                return len(value)
            if isinstance(value, dict):
                pairs = list(value.items())
                return [
                    (self._simple("", key, depth + 1), self._simple(str(key), item, depth + 1))
                    for key, item in pairs
                ]
            items = [self._simple(name, item, depth + 1) for item in list(value)]
            return items if isinstance(value, list | tuple) else sorted(items, key=str)
        if isinstance(value, type):
            return value.__qualname__
        if callable(value):
            self.callable(value, name)
        elif isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
            fields = getattr(value, "__dict__", {})
            if id(value) not in self._seen:
                self._seen[id(value)] = value
                for field, item in list(fields.items()):
                    self.values.append((field, self._simple(field, item, depth + 1)))
        return None


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _constant(value: Any) -> str:
    if isinstance(value, frozenset):  # Its order differs from process to process.
        return repr(sorted(map(repr, value)))
    return "code" if isinstance(value, CodeType) else repr(value)


@functools.lru_cache(maxsize=4096)
def _facts(code: CodeType) -> _Facts:
    parts = [(c.co_code.hex(), c.co_names, [*map(_constant, c.co_consts)]) for c in _nested(code)]
    instructions = [i for c in _nested(code) for i in dis.get_instructions(c)]
    attributes = [i for i in instructions if i.opname in ("LOAD_ATTR", "LOAD_METHOD")]

    def start(instruction: dis.Instruction) -> object:
        return instruction.positions and (
            instruction.positions.lineno,
            instruction.positions.col_offset,
        )

    # In `log.append(x)` and `counts[k] += 1`, what changes is loaded at the same source position.
    changes = {start(i) for i in attributes if i.argval in _MUTATORS}
    changes |= {start(i) for i in instructions if i.opname in ("STORE_SUBSCR", "DELETE_SUBSCR")}
    changed = (
        i.argval
        for i in instructions
        if i.opname in ("STORE_GLOBAL", "STORE_ATTR")
        or (i.opname == "STORE_DEREF" and i.argval in code.co_freevars)
        or (i.opname.startswith("LOAD_") and i.opname != "LOAD_CONST" and start(i) in changes)
    )
    return _Facts(
        digest(parts),
        tuple(dict.fromkeys(i.argval for i in instructions if i.opname == "LOAD_GLOBAL")),
        tuple(dict.fromkeys(i.argval for i in attributes)),
        frozenset(name for name in changed if isinstance(name, str)),
    )
