"""The base of all records, and readable errors for the ones that users fill in."""

import difflib
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from hone_select.errors import ConfigError
from hone_select.model.secrets import is_secret_name, scrub


class Record(BaseModel):
    """Fields at their default are not stored, so changing a default needs a migration."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def compact_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


R = TypeVar("R", bound=BaseModel)


def checked(kind: type[R], owner: str, fields: Mapping[str, Any]) -> R:
    """Build a record from a user's settings, or raise ConfigError naming each bad field."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        problems = error.errors()
        # A union fails once for each member; those of the wrong type have nothing to add.
        telling = {p["loc"][:1] for p in problems if not p["type"].endswith("_type")}
        lines = (
            "".join(_describe(problem, kind.model_fields))
            for problem in problems
            if problem["loc"][:1] not in telling or not _is_other_member(problem)
        )
        raise ConfigError(f"{owner}: {'; '.join(lines)}") from None


def _is_member_name(part: object) -> bool:
    """Pydantic adds the name of each union member that it tried to the location."""
    return "[" in str(part) or str(part).startswith("constrained-")


def _is_other_member(problem: Mapping[str, Any]) -> bool:
    return problem["type"].endswith("_type") and _is_member_name(problem["loc"][-1])


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not among the known ones."""
    names = list(known)
    if close := difflib.get_close_matches(name, names, n=1):
        return f"did you mean {close[0]!r}?"
    return f"use one of {', '.join(names)}" if names else "there are none to choose from"


def _describe(problem: Mapping[str, Any], fields: Iterable[str]) -> tuple[str, str]:
    remedy = problem["msg"].removeprefix("Value error, ").replace("Input should be", "make it")
    path = [str(part) for part in problem["loc"] if not _is_member_name(part)]
    if not path:
        return "", remedy
    if problem["type"] == "missing":
        return f"{'.'.join(path)} is missing: ", "add it"
    if problem["type"] == "extra_forbidden":
        remedy = "no such setting" + (f"; {suggest(path[0], fields)}" if len(path) == 1 else "")
    value = "..." if is_secret_name(path[-1]) else scrub(reprlib.repr(problem["input"]))
    return f"{'.'.join(path)}={value}: ", remedy
