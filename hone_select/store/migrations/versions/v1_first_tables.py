"""The first tables. A migration keeps its own copy of them, as `tables.py` will move on."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, String, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        Column("id", String(32), primary_key=True),
        Column("selector", Text, nullable=False),
        Column("started_ns", BigInteger, nullable=False),
        Column("status", Text, nullable=False),
        Column("seconds", Double, nullable=False),
        Column("cost", Double, nullable=False),
        Column("usd", Double, nullable=False),
        Column("flow_run_id", String(36)),
        Column("parent_flow_run_id", String(36)),
        Column("url", Text),
        Column("headline", Text, nullable=False),
        Column("setup", Text, nullable=False),
        Column("decision", Text),
    )
    op.create_index("runs_by_start", "runs", ["started_ns"])
    op.create_index("runs_by_selector", "runs", ["selector", "started_ns"])
    op.create_index("runs_by_status", "runs", ["status", "started_ns"])
    op.create_index("runs_by_flow_run", "runs", ["flow_run_id"])
    op.create_index("runs_by_parent_flow_run", "runs", ["parent_flow_run_id"])
    op.create_table(
        "spans",
        Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("trace_id", String(32), nullable=False),
        Column("span_id", String(16), nullable=False),
        Column("parent_span_id", String(16)),
        Column("name", Text, nullable=False),
        Column("start_time_ns", BigInteger, nullable=False),
        Column("end_time_ns", BigInteger, nullable=False),
        Column("status", Text, nullable=False),
        Column("attributes", Text, nullable=False),
        Column("events", Text, nullable=False),
    )
    op.create_index("spans_by_trace", "spans", ["trace_id"])
    op.create_table(
        "cache",
        Column("key", String(40), primary_key=True),
        Column("run_id", String(32), nullable=False),
        Column("call", Text, nullable=False),
    )
    op.create_table(
        "files",
        Column("run_id", String(32), primary_key=True),
        Column("name", Text, primary_key=True),
        Column("candidate_id", String(64), primary_key=True),
    )
    op.create_table(
        "labels",
        Column("run_id", String(32), primary_key=True),
        Column("candidate_id", String(64), primary_key=True),
        Column("value", Double, nullable=False),
        Column("source", Text, nullable=False),
        Column("labelled_ns", BigInteger, nullable=False),
    )
