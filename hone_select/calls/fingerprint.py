"""Digests of a function's own code and of the simple values bound to it.

"Own code" is the function, what it wraps or closes over, and the helpers that it names in its
own module. Values that this code itself changes, such as a counter or a log, are state rather
than settings and are left out, as are secrets and anything large or opaque.
"""

import datetime
import dis
import enum
import functools
import hashlib
import inspect
import itertools
import numbers
import re
import string
import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from hone_select.model.secrets import is_secret_name, remember_secret
from hone_select.model.values import digest, fields_of

_MOST_ITEMS = 10_000
_DEEPEST = 12
_MUTATORS = {
    *("append", "appendleft", "extend", "insert", "add", "update", "setdefault"),
    *("pop", "popleft", "popitem", "remove", "discard", "clear", "sort", "reverse"),
}
_SCALARS = (
    *(str, bytes, numbers.Number, type(None), PurePath, enum.Enum, range, uuid.UUID),
    *(datetime.date, datetime.time, datetime.timedelta),
)
_LOADS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_MOST_HOLDERS = 200
_LARGEST_ARRAY_BYTES = 16 * 2**20


class Fingerprint(NamedTuple):
    code: str
    values: str


class _Facts(NamedTuple):
    code: str
    global_names: tuple[str, ...]
    attributes: tuple[str, ...]
    changed: frozenset[str]
    """Variables and, with a leading dot, attributes."""


def fingerprint(function: Any) -> Fingerprint:
    walk = _Walk()
    walk.callable(function, "")
    walk.read_holders()
    values = [(name, text) for name, text in walk.values if name not in walk.changed]
    return Fingerprint(digest(walk.code)[:12], digest(values))


class _Walk:
    def __init__(self) -> None:
        self.code: list[str] = []
        self.values: list[tuple[str, Any]] = []
        self.changed: set[str] = set()
        # Holding what was seen keeps its id from being used again.
        self._seen: dict[object, Any] = {}
        self._holders: list[Any] = []
        self._attributes: set[str] = set()

    def read_holders(self) -> None:
        """Of any other object, class or module, the attributes that the code names."""
        for holder in itertools.islice(self._holders, _MOST_HOLDERS):
            kinds = (holder if isinstance(holder, type) else type(holder)).__mro__[:-1]
            members: dict[str, Any] = {}
            for layer in (*reversed(kinds), holder):
                own = getattr(layer, "__dict__", {})
                members |= {name: own[name] for name in self._attributes if name in own}
            self._note_state(kinds, members)
            for name, member in sorted(members.items()):
                value = (
                    getattr(holder, name, None) if inspect.ismemberdescriptor(member) else member
                )
                if not callable(value) and not hasattr(type(value), "__get__"):
                    self._bind(f".{name}", value)

    def _note_state(self, kinds: Sequence[type], used: Iterable[str]) -> None:
        """What the methods that are called change, such as a client's count of its calls."""
        names = list(used)
        for name in names:
            methods = (vars(kind).get(name) for kind in kinds)
            if isinstance(method := next(filter(callable, methods), None), FunctionType):
                facts = _facts(method.__code__)
                self.changed.update(own for own in facts.changed if own.startswith("."))
                names += [other for other in facts.attributes if other not in names]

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
                self._bind(f".{name}", getattr(owner, name, None))
            elif member is not None:
                self._bind(f".{name}", member)

    def _function(self, function: FunctionType) -> None:
        code = function.__code__
        if "hone_options" in vars(function) and code.co_qualname.startswith("with_options."):
            self.callable(vars(function)["__wrapped__"], "")
            return
        facts = _facts(code)
        self.code.append(facts.code)
        self.changed |= facts.changed
        self._attributes.update(facts.attributes)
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
        if isinstance(value, str) and is_secret_name(name.lstrip(".")):
            remember_secret(value)
            return None
        if isinstance(value, _SCALARS):
            return repr(value)
        if isinstance(value, re.Pattern):
            return repr((value.pattern, value.flags))
        if isinstance(value, string.Template):
            return value.template
        if type(value).__name__ == "ndarray" and value.nbytes <= _LARGEST_ARRAY_BYTES:
            return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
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
        if callable(value) and not isinstance(value, type):
            self.callable(value, name)
        elif id(value) not in self._seen and not _is_standard_module(value):
            self._seen[id(value)] = value
            self._holders.append(value)
            for field, item in list((fields_of(value) or {}).items()):
                self.values.append((f".{field}", self._simple(field, item, depth + 1)))
        return value.__qualname__ if isinstance(value, type) else None


def _is_standard_module(value: Any) -> bool:
    is_module = isinstance(value, ModuleType)
    return is_module and value.__name__.partition(".")[0] in sys.stdlib_module_names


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
    attributes = [i for i in instructions if i.opname in _LOADS_ATTRIBUTE]
    return _Facts(
        digest(parts),
        tuple(dict.fromkeys(i.argval for i in instructions if i.opname == "LOAD_GLOBAL")),
        tuple(dict.fromkeys(i.argval for i in attributes)),
        frozenset(_changed(code, instructions)),
    )


def _changed(code: CodeType, instructions: list[dis.Instruction]) -> Iterator[str]:
    """What outlasts a call and is changed by it. A local variable is not, whatever its name."""
    lasting = {*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], *code.co_freevars}

    def start(i: dis.Instruction) -> object:
        return i.positions and (i.positions.lineno, i.positions.col_offset)

    # In `log.append(x)` and `counts[k] += 1`, what changes is loaded at the same source position.
    changes = {
        start(i)
        for i in instructions
        if i.opname in ("STORE_SUBSCR", "DELETE_SUBSCR")
        or (i.opname in _LOADS_ATTRIBUTE and i.argval in _MUTATORS)
    }
    for before, i in itertools.pairwise(instructions):
        if i.opname == "STORE_GLOBAL" or (
            i.opname == "STORE_DEREF" and i.argval in code.co_freevars
        ):
            yield i.argval
        elif i.opname == "STORE_ATTR":
            owner = before.argval[-1] if isinstance(before.argval, tuple) else before.argval
            # A swap comes before the store of `+=`.
            if before.opname in ("SWAP", "LOAD_GLOBAL") or owner in ("self", *code.co_freevars):
                yield f".{i.argval}"
        elif i.opname.startswith("LOAD_") and i.opname != "LOAD_CONST" and start(i) in changes:
            if i.opname in _LOADS_ATTRIBUTE:
                yield f".{i.argval}"
            elif i.opname == "LOAD_GLOBAL" or i.argval in lasting:
                yield i.argval
