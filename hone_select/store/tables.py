"""The store's tables. Any change here needs a migration, and a new SCHEMA_VERSION."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, MetaData, String, Table, Text

SCHEMA_VERSION = "1"
metadata = MetaData()

runs = Table(
    "runs",
    metadata,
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
    Index("runs_by_start", "started_ns"),
    Index("runs_by_selector", "selector", "started_ns"),
    Index("runs_by_status", "status", "started_ns"),
    Index("runs_by_flow_run", "flow_run_id"),
    Index("runs_by_parent_flow_run", "parent_flow_run_id"),
)

spans = Table(
    "spans",
    metadata,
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
    Index("spans_by_trace", "trace_id"),
)

cache = Table(
    "cache",
    metadata,
    Column("key", String(40), primary_key=True),
    Column("run_id", String(32), nullable=False),
    Column("call", Text, nullable=False),
)

files = Table(
    "files",
    metadata,
    Column("run_id", String(32), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("candidate_id", String(64), primary_key=True),
)

labels = Table(
    "labels",
    metadata,
    Column("run_id", String(32), primary_key=True),
    Column("candidate_id", String(64), primary_key=True),
    Column("value", Double, nullable=False),
    Column("source", Text, nullable=False),
    Column("labelled_ns", BigInteger, nullable=False),
)
