"""What people think of candidates."""

import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, NamedTuple

from sqlalchemy import bindparam, select

from hone_select.store.database import Database
from hone_select.store.tables import labels, runs

Source = Literal["pick", "rating"]


class RunLabels(NamedTuple):
    source: Source
    values: dict[str, float]
    """By candidate id. A pick is 1 for the candidate kept and 0 for the others."""


def read_labels(database: Database, selector: str) -> dict[str, RunLabels]:
    """By run id, the most recently labelled last."""
    query = (
        select(labels)
        .join(runs, runs.c.id == labels.c.run_id)
        .where(runs.c.selector == selector)
        .order_by(labels.c.labelled_ns)
    )
    values: dict[tuple[str, Source], dict[str, float]] = defaultdict(dict)
    with database.reading() as connection:
        for row in connection.execute(query):
            values[row.run_id, row.source][row.candidate_id] = row.value
    return {run_id: RunLabels(source, own) for (run_id, source), own in values.items()}


def has_ratings(database: Database, run_id: str) -> bool:
    query = select(labels.c.run_id).where(labels.c.run_id == run_id, labels.c.source == "rating")
    with database.reading() as connection:
        return connection.scalar(query.limit(1)) is not None


def write_labels(database: Database, by_run: Mapping[str, RunLabels]) -> None:
    """In one transaction. A run's earlier pick goes; its ratings of other candidates stay."""
    now_ns = time.time_ns()
    rows = [
        {"run_id": run, "candidate_id": id_, "value": value, "source": source}
        for run, (source, values) in by_run.items()
        for id_, value in values.items()
    ]
    of_run = labels.delete().where(labels.c.run_id == bindparam("run_id"))
    with database.writing() as connection:
        connection.execute(
            of_run.where(labels.c.source == "pick"), [{"run_id": run} for run in by_run]
        )
        connection.execute(of_run.where(labels.c.candidate_id == bindparam("candidate_id")), rows)
        connection.execute(labels.insert().values(labelled_ns=now_ns), rows)


def delete_labels(database: Database, run_id: str) -> int:
    with database.writing() as connection:
        return connection.execute(labels.delete().where(labels.c.run_id == run_id)).rowcount
