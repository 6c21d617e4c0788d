"""Writes one run as it goes. Paid and slow calls are durable at once; the rest go in batches."""

import dataclasses
import itertools
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import bindparam, select

from hone_select.errors import StoreError
from hone_select.model.decision import Decision
from hone_select.model.evidence import Call, spend_of
from hone_select.model.run import PrefectLink, Run, Setup, Span
from hone_select.store import tables
from hone_select.store.database import Database
from hone_select.store.rows import cache_row, call_from, span_row, upsert

DURABLE_AFTER_SECONDS = 0.05
_FLUSH_EVERY_SECONDS = 0.05
_KEYS_PER_QUERY = 5_000
_CACHED = select(tables.cache.c.key, tables.cache.c.call).where(
    tables.cache.c.key.in_(bindparam("keys", expanding=True))
)
_INSERT_SPANS = tables.spans.insert()


class Recorder:
    """Once a run has begun, a store that fails does not stop it: see `failure`."""

    def __init__(
        self,
        database: Database,
        run_id: str,
        setup: Setup,
        link: PrefectLink,
        earlier: Run | None,
        *,
        eager: bool,
    ) -> None:
        """An `eager` recorder also writes after every step."""
        self._database, self._run_id, self._setup, self._link = database, run_id, setup, link
        self._eager = eager
        self._steps_written: set[str] = set()
        now_ns = time.time_ns()
        self._started_ns = earlier.started_ns if earlier else now_ns
        self.clock_zero = time.monotonic() - (earlier.seconds if earlier else 0)
        self.calls = list(earlier.calls) if earlier else []
        self._written = list(earlier.spans) if earlier else []
        self._span_ids = (
            f"{number:016x}" for number in itertools.count(int.from_bytes(os.urandom(7)))
        )
        attributes = {"prefect.flow_run.id": link.flow_run_id} if link.flow_run_id else {}
        self.root = Span(
            next(self._span_ids), None, setup.settings.name, now_ns, 0, "OK", attributes
        )
        self._open = [self.root]
        self._queued: list[Span] = []
        self._cache_rows: dict[str, dict[str, str]] = {}
        self._file_rows: list[dict[str, str]] = []
        self._run_row: dict[str, Any] | None = self._row(None)
        self._has_begun = False
        self._flushed_at = time.monotonic()
        self._lock = threading.RLock()
        self.failure: StoreError | None = None
        """Why the last write failed. What it held is written with the next one that works."""

    def now(self) -> float:
        return round(time.monotonic() - self.clock_zero, 4)

    @contextmanager
    def span(self, name: str, attributes: dict[str, Any]) -> Iterator[Span]:
        with self._lock:
            span = Span(next(self._span_ids), self.root.span_id, name, time.time_ns())
            span.attributes = attributes
            self._open.append(span)
        try:
            yield span
        except BaseException:
            span.status = "ERROR"
            raise
        finally:
            self._close(span)
        # Steps that come round again, as under first_above, are left to the timer.
        if self._eager and span.events and name not in self._steps_written:
            self._steps_written.add(name)
            self.flush()

    def add(self, span: Span, call: Call, cache_key: str | None = None) -> None:
        self.queue(span, call, cache_key)
        is_dear = call.cost or call.usd or call.tokens or call.seconds > DURABLE_AFTER_SECONDS
        is_due = time.monotonic() - self._flushed_at > _FLUSH_EVERY_SECONDS
        if (is_dear and not call.cached) or is_due or span.end_time_ns:
            self.flush()

    def queue(self, span: Span, call: Call, cache_key: str | None = None) -> None:
        """Add a call to the next write."""
        with self._lock:
            self.calls.append(call)
            if span.end_time_ns:  # It outlasted an interrupted run, and was paid for all the same.
                self._queued.append(self._batch(span, [call]))
            else:
                span.events.append(call)
            if cache_key is not None and call.ok:
                self._cache_rows[cache_key] = cache_row(cache_key, self._run_id, call)
            if type(draft := call.value) is dict and draft["files"]:
                self._file_rows += [
                    {"run_id": self._run_id, "name": name, "candidate_id": draft["id"]}
                    for name in set(draft["files"].values())
                ]

    def cached(self, keys: Sequence[str]) -> dict[str, Call]:
        found: dict[str, Call] = {}
        try:
            with self._database.reading() as connection:
                for start in range(0, len(keys), _KEYS_PER_QUERY):
                    rows = connection.execute(
                        _CACHED, {"keys": keys[start : start + _KEYS_PER_QUERY]}
                    )
                    found |= {key: call_from(call) for key, call in rows}
        except StoreError:
            if not self._has_begun:
                raise
        return found

    def begin(self) -> None:
        """Call before spending. Raises StoreError if the run could never be written at all."""
        self.flush()
        if self.failure is not None and not self._has_begun:
            raise self.failure

    def flush(self) -> None:
        """Write all that is waiting."""
        with self._lock:
            for span in self._open:
                if span.events:
                    self._queued.append(self._batch(span, span.events))
                    span.events = []
            try:
                self._write()
            except StoreError as error:
                self.failure = error
            self._flushed_at = time.monotonic()

    def finish(self, decision: Decision | None) -> Run:
        """Record the decision, or None if the run was interrupted. May be called again."""
        with self._lock:
            if not self.root.end_time_ns:
                self.root.status = "ERROR" if decision is None else "OK"
                for span in reversed(self._open):
                    self._close(span)
            self._run_row = row = self._row(decision)
            self.flush()
            return Run(
                id=self._run_id,
                started_ns=self._started_ns,
                setup=self._setup,
                calls=list(self.calls),
                decision=decision,
                seconds=row["seconds"],
                files_folder=self._database.location.files_folder,
                link=self._link,
                spans=self._written + self._queued,
            )

    def _close(self, span: Span) -> None:
        with self._lock:
            if not span.end_time_ns:
                span.end_time_ns = time.time_ns()
                self._open = [other for other in self._open if other is not span]
                self._queued.append(span)

    def _batch(self, parent: Span, calls: list[Call]) -> Span:
        """A span for calls that cannot wait for the end of their stage."""
        end_ns = time.time_ns()
        start_ns = end_ns - int((self.now() - min(call.at for call in calls)) * 1e9)
        name = f"call {calls[-1].component}"
        return Span(next(self._span_ids), parent.span_id, name, start_ns, end_ns, events=calls)

    def _row(self, decision: Decision | None) -> dict[str, Any]:
        spent = spend_of(call for call in self.calls if call.cost or call.usd)
        return {
            "id": self._run_id,
            "selector": self._setup.settings.name,
            "started_ns": self._started_ns,
            "status": decision.status if decision else "unfinished",
            "seconds": self.now(),
            "cost": spent.cost,
            "usd": spent.usd,
            **dataclasses.asdict(self._link),
            "headline": decision.headline.replace("\0", "") if decision else "unfinished",
            "setup": self._setup.compact_json(),
            "decision": decision and decision.compact_json(),
        }

    def _write(self) -> None:
        is_sqlite = self._database.is_sqlite
        batches = [
            (upsert(tables.runs, is_sqlite), [self._run_row] if self._run_row else []),
            (_INSERT_SPANS, [span_row(self._run_id, span) for span in self._queued]),
            # In one order, so that two runs that share keys cannot deadlock.
            (upsert(tables.cache, is_sqlite), [row for _, row in sorted(self._cache_rows.items())]),
            (upsert(tables.files, is_sqlite), self._file_rows),
        ]
        if any(rows for _, rows in batches):
            with self._database.writing() as connection:
                for statement, rows in batches:
                    if rows:
                        connection.execute(statement, rows)
        self._written += self._queued
        self._run_row, self._queued, self._cache_rows, self._file_rows = None, [], {}, []
        self._has_begun, self.failure = True, None
