"""From rows to the items of a batch."""

import json
import os
import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hone_select.batch.rows import is_table, read_rows
from hone_select.errors import InputError
from hone_select.model.values import Json
from hone_select.model.wording import clipped
from hone_select.result import Entry

Tasks = str | os.PathLike[str] | Iterable[Any]
"""A file, or the rows themselves."""
_OWN_KEYS = {"task", "candidates", "id"}


class Item(NamedTuple):
    place: str
    """Where a person finds it: "line 3" of a file, or "item 3" of a list."""
    task: Any
    candidates: list[Any] | None = None
    id: Json = None
    """The row's own label, which is only copied to the output."""


def items_of(tasks: Tasks) -> list[Item]:
    """A row is the task itself, unless it is an object of `task` and perhaps `candidates` and
    `id`. Every row is checked before any is run."""
    if isinstance(tasks, str | os.PathLike):
        source, unit, in_cells = f"{tasks}", "line", is_table(Path(tasks))
        rows: Iterable[tuple[int, Any]] = read_rows(tasks)
    elif isinstance(tasks, Iterable) and not isinstance(tasks, Mapping | bytes):
        source, unit, in_cells, rows = "tasks", "item", False, enumerate(tasks, 1)
    else:
        raise InputError(f"tasks={reprlib.repr(tasks)}: make it a list, or the path of a file")
    items = []
    for number, row in rows:
        try:
            items.append(_item(f"{unit} {number}", _from_cells(row) if in_cells else row))
        except InputError as error:
            raise InputError(f"{source}, {unit} {number}: {error}") from None
    if not items:
        hint = "; its first line is taken as the header" * in_cells
        raise InputError(f"{source} holds no tasks: add some{hint}")
    return items


def _from_cells(cells: dict[str, str]) -> dict[str, Json]:
    own = {name.lower(): cell for name, cell in cells.items()}
    if "task" not in own or len(own) < len(cells):
        return cells
    if "candidates" not in own:
        return own if own.keys() <= _OWN_KEYS else cells
    try:
        return own | {"candidates": json.loads(own["candidates"].strip() or "null")}
    except (ValueError, RecursionError):
        raise InputError(
            'the candidates are not valid JSON: write them as ["one", "another"]'
        ) from None


def _item(place: str, row: Any) -> Item:
    if not isinstance(row, dict):
        return Item(place, row)
    others = [key for key in row if key not in _OWN_KEYS]
    if "task" not in row or (others and "candidates" not in row):
        return Item(place, row, id=row.get("id"))
    if others:
        raise InputError(
            f"{clipped(str(others[0]), 40)!r} stands beside the task and its candidates, where "
            "nothing would read it: move it into the task, or remove it"
        )
    if (candidates := row.get("candidates")) is not None:
        if not isinstance(candidates, list | tuple):
            raise InputError(f"candidates is a {type(candidates).__name__}: make it a list")
        candidates = [one.as_candidate() if isinstance(one, Entry) else one for one in candidates]
    return Item(place, row["task"], candidates, row.get("id"))
