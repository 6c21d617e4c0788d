"""Between records and table rows."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Insert, Row, Table

from hone_select.model.decision import Decision
from hone_select.model.evidence import Call
from hone_select.model.run import PrefectLink, Run, Setup, Span


@functools.cache
def _calls() -> TypeAdapter[list[Call]]:
    return TypeAdapter(list[Call])


@functools.cache
def _call() -> TypeAdapter[Call]:
    return TypeAdapter(Call)


def cache_row(key: str, run_id: str, call: Call) -> dict[str, str]:
    text = _call().dump_json(call, exclude_defaults=True).decode()
    return {"key": key, "run_id": run_id, "call": text}


def call_from(text: str) -> Call:
    return _call().validate_json(text)


@functools.cache
def upsert(table: Table, is_sqlite: bool) -> Insert:
    """Inserts rows, replacing those with the same primary key."""
    statement: Any
    if is_sqlite:
        from sqlalchemy.dialects import sqlite

        statement = sqlite.insert(table)
    else:
        from sqlalchemy.dialects import postgresql

        statement = postgresql.insert(table)
    keys = table.primary_key.columns
    others = {c.name: statement.excluded[c.name] for c in table.columns if not c.primary_key}
    if others:
        statement = statement.on_conflict_do_update(index_elements=list(keys), set_=others)
    else:
        statement = statement.on_conflict_do_nothing()
    assert isinstance(statement, Insert)
    return statement


def span_row(run_id: str, span: Span) -> dict[str, Any]:
    return {
        "trace_id": run_id,
        "span_id": span.span_id,
        "parent_span_id": span.parent_span_id,
        "name": span.name,
        "start_time_ns": span.start_time_ns,
        "end_time_ns": span.end_time_ns,
        "status": span.status,
        "attributes": json.dumps(span.attributes) if span.attributes else "{}",
        "events": _calls().dump_json(span.events, exclude_defaults=True).decode(),
    }


def run_from(row: Row[Any], span_rows: Sequence[Row[Any]], files_folder: Path) -> Run:
    spans = [
        Span(
            span.span_id,
            span.parent_span_id,
            span.name,
            span.start_time_ns,
            span.end_time_ns,
            span.status,
            json.loads(span.attributes),
            _calls().validate_json(span.events),
        )
        for span in span_rows
    ]
    calls = [call for span in spans for call in span.events]
    ends = (call.at + call.seconds for call in calls if not call.cached)
    return Run(
        id=row.id,
        started_ns=row.started_ns,
        setup=Setup.model_validate_json(row.setup),
        calls=calls,
        decision=row.decision and Decision.model_validate_json(row.decision),
        seconds=row.seconds if row.decision else max([row.seconds, *ends]),
        files_folder=files_folder,
        link=PrefectLink(row.flow_run_id, row.parent_flow_run_id, row.url),
        spans=spans,
    )
