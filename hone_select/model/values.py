"""Tasks and candidate data as JSON that comes back as the type that went in.

Plain JSON stays as it is. Anything else becomes `{"$type": tag, "value": ...}`.
"""

import base64
import dataclasses
import datetime
import decimal
import enum
import hashlib
import json
import math
import sys
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath
from typing import Any

from pydantic import AnyUrl, BaseModel, SecretStr, TypeAdapter

from hone_select.errors import InputError
from hone_select.model.secrets import HIDDEN, may_be_secret, remember_secret

MAX_NESTING = 50
MAX_VALUE_BYTES = 16 * 2**20
TAG = "$type"

Json = Any
Hides = Callable[[str, str], bool]
"""Whether a text is left out, given the name that it stands under."""
_TOO_LARGE = f"it is over {MAX_VALUE_BYTES // 2**20} MB; write it to a file and give its Path"
# A datetime is also a date, so it comes first.
_SCALARS: dict[str, Any] = {
    "datetime": datetime.datetime,
    "date": datetime.date,
    "time": datetime.time,
    "timedelta": datetime.timedelta,
    "decimal": decimal.Decimal,
    "uuid": uuid.UUID,
}
# Classes defined inside a function cannot be found again by name.
_classes_seen: dict[str, type] = {}
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(encoded: Json) -> str:
    """SHA-256 of an encoded value, whatever the order of its keys."""
    return hashlib.sha256(_canonical(encoded).encode()).hexdigest()


def native(value: Any) -> Any:
    """A NumPy scalar or a zero-dimensional tensor as Python's own number, bool or text."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


class Encoder:
    """Encodes one value, or raises InputError saying why it cannot be recorded."""

    def __init__(self) -> None:
        self._bytes_left = MAX_VALUE_BYTES

    def encode(self, value: Any, key: str = "file", depth: int = 0) -> Json:
        kind = type(value)
        self._bytes_left -= len(value) if kind is str or kind is bytes else 4
        if self._bytes_left < 0:
            raise InputError(_TOO_LARGE)
        if kind is str:
            return self.text(value, key)
        if value is None or kind is bool or (kind is int and value.bit_length() < 4096):
            return value
        if kind is float:
            return value if math.isfinite(value) else tagged("float", repr(value))
        if depth >= MAX_NESTING:
            raise InputError(f"it is nested over {MAX_NESTING} levels deep, or holds itself")
        return self._compound(value, key, depth + 1)

    def text(self, value: str, key: str) -> Json:
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError:
                return tagged("text", json.dumps(value))
        return value

    def path(self, value: Path, key: str) -> Json:
        return tagged("path", self.text(str(value), ""))

    def secret(self, value: str, key: str) -> Json:
        remember_secret(value)
        return tagged("secret", key)

    def _compound(self, value: Any, key: str, depth: int) -> Json:
        if isinstance(value, enum.Enum):
            return tagged(_class_tag(value), self.encode(value.value, key, depth))
        if (fields := fields_of(value)) is not None:
            return tagged(_class_tag(value), self._mapping(fields, depth))
        if isinstance(value, Mapping):
            return self._mapping(value, depth)
        if isinstance(value, list | tuple | set | frozenset):
            items = [self.encode(item, key, depth) for item in value]
            if isinstance(value, set | frozenset):
                tag = "set" if isinstance(value, set) else "frozenset"
                return tagged(tag, sorted(items, key=_canonical))
            return items if isinstance(value, list) else tagged("tuple", items)
        if isinstance(value, bytes | bytearray):
            return tagged("bytes", base64.b64encode(value).decode())
        if isinstance(value, PurePath):
            return self.path(Path(value), key)
        if isinstance(value, AnyUrl):
            return tagged(_class_tag(value), self.text(str(value), key))
        if isinstance(value, SecretStr):
            return tagged("secretstr", self.secret(value.get_secret_value(), key))
        for tag, kind in _SCALARS.items():
            if isinstance(value, kind):
                return tagged(tag, TypeAdapter[Any](kind).dump_python(value, mode="json"))
        plain = str.__str__(value) if isinstance(value, str) else native(value)
        if plain is not value:
            return self.encode(plain, key, depth)
        raise InputError(
            f"a value of type {type(value).__name__} cannot be recorded; use text, JSON values, "
            "bytes, a Pydantic model, a dataclass, or the Path of a file"
        )

    def _mapping(self, value: Mapping[Any, Any], depth: int) -> Json:
        names = [self.encode(name, "", depth) for name in value]
        items = [self.encode(item, str(name), depth) for name, item in value.items()]
        if TAG not in names and all(type(name) is str for name in names):
            return dict(zip(names, items, strict=True))
        return tagged("dict", [list(pair) for pair in zip(names, items, strict=True)])


class TaskEncoder(Encoder):
    """Leaves out keys and passwords, and notes what the task points to."""

    def __init__(self, hides: Hides = may_be_secret) -> None:
        super().__init__()
        self._hides = hides
        self.secrets: dict[str, str] = {}
        self.paths: list[Path] = []

    def text(self, value: str, key: str) -> Json:
        return self.secret(value, key) if self._hides(key, value) else super().text(value, key)

    def secret(self, value: str, key: str) -> Json:
        while self.secrets.setdefault(key, value) != value:
            key += "_"
        return super().secret(value, key)

    def path(self, value: Path, key: str) -> Json:
        self.paths.append(value)
        return super().path(value, key)


def tagged(tag: str, value: Json) -> Json:
    return {TAG: tag, "value": value}


def decode(
    encoded: Json,
    files_folder: Path = Path(),
    *,
    secret: Callable[[str], str] = lambda _name: HIDDEN,
    strict: bool = False,
) -> Any:
    """A fresh copy of the value. Nothing is imported: an instance of a class that is not loaded
    comes back as a dict of its fields, or raises LookupError if `strict`."""

    def visit(node: Json) -> Any:
        if type(node) is list:
            return [visit(item) for item in node]
        if type(node) is not dict:
            return node
        if TAG not in node:
            return {name: visit(item) for name, item in node.items()}
        tag, value = node[TAG], visit(node["value"])
        if tag == "file":
            return files_folder / value
        if tag == "secret":
            return secret(value)
        if tag in _BUILDERS:
            return _BUILDERS[tag](value)
        if tag in _SCALARS:
            return TypeAdapter(_SCALARS[tag]).validate_python(value)
        return _instance(tag, value, strict)

    return visit(encoded)


def readable(encoded: Json, files_folder: Path = Path()) -> Json:
    """The value as plain JSON for people and other programs; its types cannot be recovered."""
    if type(encoded) is list:
        return [readable(item, files_folder) for item in encoded]
    if type(encoded) is not dict:
        return encoded
    if TAG not in encoded:
        return {name: readable(item, files_folder) for name, item in encoded.items()}
    tag, value = encoded[TAG], readable(encoded["value"], files_folder)
    if tag == "dict":
        return {str(name): item for name, item in value}
    if tag == "text":
        return json.loads(value).encode(errors="backslashreplace").decode()
    if tag == "file":
        return str(files_folder / value)
    return HIDDEN if tag == "secret" else value


def as_json(value: Any, *, hides: Hides | None = may_be_secret) -> Json:
    """A live value as plain JSON."""
    return readable((Encoder() if hides is None else TaskEncoder(hides)).encode(value, key=""))


def as_text(plain: Json, *, indent: int | None = 2) -> str:
    """Text as it is, and any other plain JSON spelt out."""
    return plain if isinstance(plain, str) else json.dumps(plain, indent=indent, ensure_ascii=False)


_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "set": set,
    "frozenset": frozenset,
    "tuple": tuple,
    "dict": dict,
    "float": float,
    "path": Path,
    "text": json.loads,
    "bytes": base64.b64decode,
    "secretstr": SecretStr,
}


def fields_of(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        declared = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return declared | getattr(value, "__dict__", {})
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    return None


def _class_tag(value: object) -> str:
    kind = type(value)
    tag = f"{kind.__module__}:{kind.__qualname__}"
    _classes_seen[tag] = kind
    return tag


def _instance(tag: str, value: Any, strict: bool) -> Any:
    kind: Any = _classes_seen.get(tag)
    if kind is None:
        module, _, qualified_name = tag.partition(":")
        kind = sys.modules.get(module)
        for name in qualified_name.split("."):
            kind = getattr(kind, name, None)
    # Validators and __post_init__ ran when the value was made; twice could change it.
    if isinstance(kind, type):
        if issubclass(kind, BaseModel):
            return kind.model_construct(**value)
        if issubclass(kind, enum.Enum | AnyUrl) and value != HIDDEN:
            return kind(value)
        if issubclass(kind, tuple):
            return tuple.__new__(kind, value.values())
        if dataclasses.is_dataclass(kind):
            instance = object.__new__(kind)
            for name, item in value.items():
                object.__setattr__(instance, name, item)
            return instance
    if strict:
        raise LookupError(f"the class {tag} is not loaded")
    return value
