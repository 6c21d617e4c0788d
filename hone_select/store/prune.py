"""Removes old runs, or only their losers' files, and never what another run needs.

Files go first, then rows: that frees room on a full disk, and an interrupted prune can be
finished by the next.
"""

import json
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection, bindparam, func, select

from hone_select.errors import StoreError
from hone_select.model.record import Record, suggest
from hone_select.model.values import Json, digest
from hone_select.store.database import Database, open_database
from hone_select.store.files import INCOMING, KEPT_NAME, alone_in
from hone_select.store.location import Location, StoreName, places_to_read
from hone_select.store.runs import read_by_id
from hone_select.store.setups import selector_names
from hone_select.store.tables import cache, files, labels, runs, spans

IDLE_SECONDS = 86_400
"""A run or a file that has been still for this long is taken not to be in use."""
_PER_STATEMENT = 500
_CACHE_KEY = re.compile(r"\b[0-9a-f]{40}\b")
_FileRow = tuple[str, str, str]
"""Run, file name and candidate."""


class Pruned(Record):
    store: str
    dry_run: bool
    runs: int
    labels: int
    cache_entries: int
    """Calls in the store, and Prefect's results of whole scoring tasks."""
    files: int
    bytes: int
    """In a dry run, only those of the files."""
    unfinished_kept: int
    files_in_use: int
    """Spared because a selection is running; a later prune takes them."""
    warnings: list[str]


@dataclass
class _Plan:
    run_ids: set[str] = field(default_factory=set)
    unfinished_kept: int = 0
    label_count: int = 0
    cache_keys: set[str] = field(default_factory=set)
    heirs: dict[str, str] = field(default_factory=dict)
    """Cache entries of removed runs, each with a kept run that used it."""
    file_rows: set[_FileRow] = field(default_factory=set)
    needed_files: set[str] = field(default_factory=set)


def prune(
    store: StoreName = None,
    *,
    before_ns: int,
    selector: str | None = None,
    losers: bool = False,
    unfinished: bool = False,
    dry_run: bool = False,
) -> Pruned:
    """Remove the runs that last did anything before `before_ns`, or with `losers` only the files
    of their candidates that did not win. With `unfinished`, idle unfinished runs go too."""
    location = places_to_read(store)[0]
    database = open_database(location, create=False)
    size_before, warnings = _database_bytes(location), []
    if selector is not None and selector not in (known := selector_names(database)):
        warnings.append(f"there are no runs of {selector!r}: {suggest(selector, known)}")
    try:
        with alone_in(location.files_folder) as is_alone:
            plan = _plan(database, before_ns, selector, losers, unfinished)
            unneeded = _unneeded_files(location, plan)
            in_use = set() if is_alone else {path for path in unneeded if not _is_idle(path)}
            results = _results_holding(location, plan.cache_keys)
            freed = sum(_remove(path, dry_run) for path in [*(unneeded - in_use), *results])
            spared = {path.name for path in in_use}
            plan.file_rows = {row for row in plan.file_rows if row[1] not in spared}
            if not dry_run:
                # Opened again, since a disk that was full let it be opened only for reading.
                database = open_database(location, create=False)
                with database.writing() as connection:
                    _delete_rows(connection, plan)
    except OSError as error:
        raise StoreError(f"{error.filename} cannot be removed ({error.strerror})") from None
    if plan.run_ids and not dry_run:
        try:
            database.compact()
        except StoreError as error:
            warnings.append(f"{error}; new runs will reuse its free space")
        freed += max(size_before - _database_bytes(location), 0)
    return Pruned(
        store=str(location),
        dry_run=dry_run,
        runs=len(plan.run_ids),
        labels=plan.label_count,
        cache_entries=len(plan.cache_keys) + len(results),
        files=len(unneeded - in_use),
        bytes=freed,
        unfinished_kept=plan.unfinished_kept,
        files_in_use=len(in_use),
        warnings=warnings,
    )


def _plan(
    database: Database, before_ns: int, selector: str | None, losers: bool, unfinished: bool
) -> _Plan:
    plan = _Plan()
    last_span = select(func.max(spans.c.end_time_ns)).where(spans.c.trace_id == runs.c.id)
    last_ns = func.coalesce(last_span.scalar_subquery(), runs.c.started_ns)
    query = select(runs.c.id, runs.c.status, last_ns).where(runs.c.started_ns < before_ns)
    if selector is not None:
        query = query.where(runs.c.selector == selector)
    idle_ns = time.time_ns() - IDLE_SECONDS * 10**9
    with database.reading() as connection:
        old = set()
        for run_id, status, active_ns in connection.execute(query):
            if active_ns >= before_ns:
                continue
            if status != "unfinished" or (unfinished and not losers and active_ns < idle_ns):
                old.add(run_id)
            else:
                plan.unfinished_kept += 1
        if old and not losers:
            plan.run_ids = old
            plan.label_count = sum(
                id_ in old for id_ in connection.scalars(select(labels.c.run_id))
            )
            _plan_cache(connection, plan)
        _plan_files(database, connection, plan, old if losers else set())
    return plan


def _plan_cache(connection: Connection, plan: _Plan) -> None:
    """An entry belongs to the run that paid for it, but stays if a kept run was served it."""
    hits = select(spans.c.trace_id, spans.c.events).where(spans.c.events.contains('"cached":true'))
    users = {
        _signature(call): run_id
        for run_id, events in connection.execute(hits.order_by(spans.c.sequence))
        if run_id not in plan.run_ids
        for call in json.loads(events)
        if call.get("cached")
    }
    for key, run_id, call in connection.execute(select(cache)):
        if run_id in plan.run_ids:
            if users and (heir := users.get(_signature(json.loads(call)))):
                plan.heirs[key] = heir
            else:
                plan.cache_keys.add(key)


def _signature(call: dict[str, Json]) -> str:
    """What a hit has in common with its entry; the record holds no keys."""
    return digest([call.get(name) for name in ("component", "sample", "seconds", "value")])


def _plan_files(
    database: Database, connection: Connection, plan: _Plan, losers_of: set[str]
) -> None:
    rows = connection.execute(select(files, runs.c.id).outerjoin(runs, runs.c.id == files.c.run_id))
    listed = [((row.run_id, row.name, row.candidate_id), row.id is not None) for row in rows]
    winners = set()
    for ids in _chunks(losers_of & {run_id for (run_id, _, _), _ in listed}):
        for run in read_by_id(database, ids).values():
            if run.decision is not None and run.decision.winner is not None:
                winners.add((run.id, run.draft(run.decision.winner)["id"]))
    for (run_id, name, candidate), has_run in listed:
        has_lost = run_id in losers_of and (run_id, candidate) not in winners
        if has_lost or run_id in plan.run_ids or not has_run:
            plan.file_rows.add((run_id, name, candidate))
        else:
            plan.needed_files.add(name)
    # In a pipeline, one selection's winner is in the next one's task.
    folder = database.location.files_folder.name
    naming = select(runs.c.id, runs.c.setup).where(runs.c.setup.contains(folder, autoescape=True))
    for run_id, setup in connection.execute(naming):
        if run_id not in plan.run_ids:
            plan.needed_files.update(KEPT_NAME.findall(setup))


def _unneeded_files(location: Location, plan: _Plan) -> set[Path]:
    folder, released = location.files_folder, {name for _, name, _ in plan.file_rows}
    # What a killed run left unlisted. In a folder that was named apart, it may be another store's.
    sweeps = folder == location.results_folder.with_suffix(".files")
    return {
        path
        for path in (folder.iterdir() if folder.is_dir() else ())
        if KEPT_NAME.fullmatch(path.name) or path.name.startswith(INCOMING)
        if path.name not in plan.needed_files
        if path.name in released or (sweeps and _is_idle(path))
    }


def _is_idle(path: Path) -> bool:
    try:
        return path.stat().st_mtime < time.time() - IDLE_SECONDS
    except FileNotFoundError:  # A running selection has just renamed it.
        return False


def _results_holding(location: Location, keys: set[str]) -> list[Path]:
    """Prefect's result of a scoring task holds that task's calls under their keys."""
    if not keys or not location.results_folder.is_dir():
        return []
    return [
        path
        for path in location.results_folder.iterdir()
        if path.is_file()
        if not keys.isdisjoint(_CACHE_KEY.findall(path.read_text(errors="replace")))
    ]


def _remove(path: Path, dry_run: bool) -> int:
    """The bytes that it held."""
    size = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
    if not dry_run:
        (shutil.rmtree if path.is_dir() else Path.unlink)(path)
    return size


def _delete_rows(connection: Connection, plan: _Plan) -> None:
    if plan.heirs:
        inherit = cache.update().where(cache.c.key == bindparam("entry"))
        heirs = [{"entry": key, "run_id": heir} for key, heir in plan.heirs.items()]
        connection.execute(inherit, heirs)
    for ids in _chunks(plan.run_ids):
        for column in (runs.c.id, spans.c.trace_id, labels.c.run_id):
            connection.execute(column.table.delete().where(column.in_(ids)))
    for keys in _chunks(plan.cache_keys):
        connection.execute(cache.delete().where(cache.c.key.in_(keys)))
    if plan.file_rows:
        same = (column == bindparam(f"its_{column.name}") for column in files.columns)
        names = [f"its_{column.name}" for column in files.columns]
        rows = [dict(zip(names, row, strict=True)) for row in plan.file_rows]
        connection.execute(files.delete().where(*same), rows)


def _chunks(items: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(items)
    for start in range(0, len(ordered), _PER_STATEMENT):
        yield ordered[start : start + _PER_STATEMENT]


def _database_bytes(location: Location) -> int:
    parts = [location.path, Path(f"{location.path}-wal")] if location.path else []
    return sum(part.stat().st_size for part in parts if part.exists())
