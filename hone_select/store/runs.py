"""Finds and reads stored runs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, bindparam, or_, select

from hone_select.errors import StoreError, UnknownRunError
from hone_select.model.run import Run
from hone_select.store.database import Database, open_database
from hone_select.store.location import StoreName, places_to_read
from hone_select.store.rows import run_from
from hone_select.store.tables import runs, spans

_RUNS_PER_QUERY = 200
_RUNS = select(runs).where(runs.c.id.in_(bindparam("ids", expanding=True)))
_SPANS = (
    select(spans)
    .where(spans.c.trace_id.in_(bindparam("ids", expanding=True)))
    .order_by(spans.c.sequence)
)


class RunSummary(NamedTuple):
    id: str
    selector: str
    started_ns: int
    status: str
    seconds: float
    cost: float
    usd: float
    headline: str
    flow_run_id: str | None
    parent_flow_run_id: str | None
    database: Database


class SeveralRunsError(UnknownRunError):
    """The name fits several runs, as the id of a parent flow run does."""

    def __init__(self, name: str, found: Sequence[RunSummary]) -> None:
        ids = ", ".join(summary.id[:12] for summary in found[:5])
        super().__init__(f"{name!r} fits several runs ({ids}): name one of them")
        self.found = found
        self.is_parent = all(str(s.parent_flow_run_id).startswith(name.lower()) for s in found)


def databases_to_read(store: StoreName) -> list[Database]:
    return [open_database(location, create=False) for location in places_to_read(store)]


def list_runs(
    store: StoreName = None,
    *,
    selector: str | None = None,
    status: str | None = None,
    since_ns: int | None = None,
    limit: int | None = None,
) -> list[RunSummary]:
    """Newest first."""
    conditions = []
    if selector is not None:
        conditions.append(runs.c.selector == selector)
    if status is not None:
        conditions.append(runs.c.status == status)
    if since_ns is not None:
        conditions.append(runs.c.started_ns >= since_ns)
    return _summaries(store, conditions, limit)


def _summaries(
    store: StoreName, conditions: Sequence[ColumnElement[bool]], limit: int | None
) -> list[RunSummary]:
    columns = [runs.c[name] for name in RunSummary._fields[:-1]]
    query = select(*columns).where(*conditions).order_by(runs.c.started_ns.desc()).limit(limit)
    found = []
    for database in databases_to_read(store):
        with database.reading() as connection:
            found += [RunSummary._make((*row, database)) for row in connection.execute(query)]
    return sorted(found, key=lambda summary: -summary.started_ns)[:limit]


def find_run(name: str, store: StoreName = None) -> RunSummary:
    """By id, unique prefix, `last`, or the id of its own or its parent's Prefect flow run."""
    name = str(name)
    found: list[RunSummary] = []
    if name == "last":
        found = list_runs(store, limit=1)
    elif re.fullmatch(r"[0-9a-f-]{1,36}", prefix := name.lower()):
        found = _summaries(store, [_starts_with("id", prefix)], 6)
        if not found and len(prefix) >= 8:
            flow_runs = (_starts_with(c, prefix) for c in ("flow_run_id", "parent_flow_run_id"))
            found = _summaries(store, [or_(*flow_runs)], None)
    if len(found) > 1:
        raise SeveralRunsError(name, found)
    if not found:
        places = " or ".join(str(database.location) for database in databases_to_read(store))
        raise UnknownRunError(f"no run {name!r} in {places}: `hone-select runs` lists them")
    return found[0]


def _starts_with(column: str, prefix: str) -> ColumnElement[bool]:
    # The range lets the index do the work, which LIKE alone would not.
    return runs.c[column].between(prefix, prefix + "z") & runs.c[column].startswith(prefix)


def read_run(name: str, store: StoreName = None) -> Run:
    summary = find_run(name, store)
    return read_by_id(summary.database, [summary.id])[summary.id]


def read_runs(summaries: Sequence[RunSummary]) -> Iterator[Run]:
    """A few at a time, so that memory does not grow with their number."""
    for start in range(0, len(summaries), _RUNS_PER_QUERY):
        chunk = summaries[start : start + _RUNS_PER_QUERY]
        found: dict[str, Run] = {}
        for database in dict.fromkeys(summary.database for summary in chunk):
            found |= read_by_id(database, [s.id for s in chunk if s.database is database])
        yield from (found[summary.id] for summary in chunk if summary.id in found)


def read_by_id(database: Database, ids: Sequence[str]) -> dict[str, Run]:
    """Those of the runs that exist."""
    with database.reading() as connection:
        rows = connection.execute(_RUNS, {"ids": ids}).all()
        span_rows = _span_rows(connection, ids) if rows else {}
    try:
        folder = database.location.files_folder
        return {row.id: run_from(row, span_rows[row.id], folder) for row in rows}
    except ValueError:
        raise StoreError(
            f"the store {database.location} holds a corrupt record: restore it from a backup"
        ) from None


def _span_rows(connection: Connection, ids: Sequence[str]) -> dict[str, list[Row[Any]]]:
    by_run = defaultdict(list)
    for row in connection.execute(_SPANS, {"ids": ids}):
        by_run[row.trace_id].append(row)
    return by_run
