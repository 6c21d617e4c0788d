"""Recording what a person thinks of a run's candidates."""

import math
import os
import re
import reprlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from hone_select.batch.rows import read_rows
from hone_select.errors import InputError, UnknownRunError
from hone_select.model.values import Json, native
from hone_select.result import Result
from hone_select.store.database import Database
from hone_select.store.labels import RunLabels, delete_labels, has_ratings, write_labels
from hone_select.store.location import StoreName
from hone_select.store.runs import RunSummary, find_run, read_runs

_COLUMNS = {
    "run": ("run", "run_id"),
    "candidate": ("candidate", "candidate_id"),
    "rating": ("rating", "value", "label"),
}
_LARGEST = 1e12
_KEEP = object()
Mark = tuple[str, object, object]
"""Where it was said, the candidate's name, and its rating or _KEEP."""


def label(
    run_id: str, labels: Mapping[Any, float] | str | int, *, store: StoreName = None
) -> dict[str, float]:
    """Record ratings, higher being better, or the one candidate that a person would keep.

    Candidates go by id, a prefix of it, or their number in the explanation. A new rating
    replaces that candidate's old one. Returns what was stored, by candidate id.
    """
    pairs = labels.items() if isinstance(labels, Mapping) else [(labels, _KEEP)]
    if not pairs:
        raise InputError("there are no labels: give {candidate: rating}, or the candidate to keep")
    summary = find_run(run_id, store)
    return _record({summary: [("", name, rating) for name, rating in pairs]})[summary.id].values


def label_from_file(
    path: str | os.PathLike[str], *, store: StoreName = None
) -> dict[str, dict[str, float]]:
    """Rows of `run`, `candidate` and `rating`; without that column, each names the one to keep.

    A row whose rating is blank is skipped. If any row is wrong, nothing is recorded.
    """
    found: dict[str, RunSummary] = {}
    marks: dict[RunSummary, list[Mark]] = defaultdict(list)
    for line, row in read_rows(path):
        with _at(place := f"{path}, line {line}: "):
            run, candidate, rating = _cells(row)
            if rating not in (None, ""):
                found[run] = found.get(run) or find_run(run, store)
                marks[found[run]].append((place, candidate, rating))
    if not marks:
        raise InputError(f"{path} holds no labels: give it rows of run, candidate and rating")
    return {run_id: labels.values for run_id, labels in _record(marks).items()}


def clear_labels(run_id: str, *, store: StoreName = None) -> int:
    """Forget a run's labels, and say how many there were."""
    summary = find_run(run_id, store)
    return delete_labels(summary.database, summary.id)


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except (InputError, UnknownRunError) as error:
        if not place:
            raise
        raise InputError(f"{place}{error}") from None


def _cells(row: Json) -> tuple[str, str, object]:
    if not isinstance(row, dict):
        raise InputError('make each row an object, as in {"run": ..., "candidate": ...}')
    cells = {"_".join(name.lower().split()): value for name, value in row.items()}
    named = {}
    for column, spellings in _COLUMNS.items():
        given = [name for name in spellings if name in cells]
        if len(given) > 1:
            raise InputError(f"both {given[0]!r} and {given[1]!r} give the {column}: keep one")
        if given:
            value = cells.pop(given[0])
            named[column] = value.strip() if isinstance(value, str) else value
    for column in ("run", "candidate"):
        if named.get(column) in (None, ""):
            raise InputError(f"it names no {column}: fill in a column called {column!r}")
    if cells and "rating" not in named:
        raise InputError(
            f"{next(iter(cells))!r} may hold ratings: call it 'rating', or remove it if each row "
            "names the candidate to keep"
        )
    rating = named.get("rating", _KEEP)
    # With three digits after it, a comma may as well separate thousands.
    if isinstance(rating, str) and re.fullmatch(r"-?\d+,\d\d?", rating):
        rating = rating.replace(",", ".")
    # pandas writes a column of whole numbers that has a gap as 1.0, 2.0.
    return str(named["run"]), str(named["candidate"]).removesuffix(".0"), rating


def _record(marks: Mapping[RunSummary, list[Mark]]) -> dict[str, RunLabels]:
    summaries = {summary.id: summary for summary in marks}
    by_database: dict[Database, dict[str, RunLabels]] = defaultdict(dict)
    for run in read_runs(list(marks)):
        summary = summaries[run.id]
        by_database[summary.database][run.id] = _checked(Result(run), summary, marks[summary])
    for database, by_run in by_database.items():
        write_labels(database, by_run)
    return {id_: labels for by_run in by_database.values() for id_, labels in by_run.items()}


def _checked(result: Result, summary: RunSummary, marks: list[Mark]) -> RunLabels:
    run = f"run {summary.id[:12]}"
    ids = {entry.id for entry in result.ranking}
    values: dict[str, float] = {}
    is_pick = any(rating is _KEEP for *_, rating in marks)
    for place, name, rating in marks:
        with _at(place):
            id_ = str(name) if str(name) in ids else result.find(str(name)).id
            value = 1 if rating is _KEEP else _number(name, rating)
            if is_pick and values.keys() - {id_}:
                raise InputError(f"{run} has one candidate to keep, but two rows: rate them both")
            if is_pick and has_ratings(summary.database, summary.id):
                raise InputError(
                    f"{run} has ratings, which a pick would erase: rate this candidate too, or "
                    f"run `hone-select label {summary.id[:12]} --clear` first"
                )
            if values.setdefault(id_, value) != value:
                raise InputError(
                    f"candidate {name} of {run} is rated both {values[id_]:g} and {value:g}: "
                    "keep one, or give their mean"
                )
    if is_pick:
        return RunLabels("pick", dict.fromkeys(ids, 0.0) | values)
    return RunLabels("rating", values)


def _number(name: object, rating: Any) -> float:
    try:
        value = float(native(rating))
    except (TypeError, ValueError, OverflowError):
        value = math.nan
    if not abs(value) <= _LARGEST:
        raise InputError(
            f"the rating of candidate {name} is {reprlib.repr(rating)}: make it a number, "
            "such as 4 or 0.75"
        )
    return value
