"""How a selector was set up in each of its runs, read without their calls."""

from collections.abc import Iterator

from sqlalchemy import select

from hone_select.errors import StoreError
from hone_select.model.run import Setup
from hone_select.store.database import Database
from hone_select.store.tables import runs


def read_setups(database: Database, selector: str) -> Iterator[tuple[str, Setup]]:
    """Each with its run's id, newest first."""
    query = select(runs.c.id, runs.c.setup).where(runs.c.selector == selector)
    query = query.order_by(runs.c.started_ns.desc()).execution_options(yield_per=200)
    with database.reading() as connection:
        for run_id, setup in connection.execute(query):
            try:
                yield run_id, Setup.model_validate_json(setup)
            except ValueError:
                raise StoreError(
                    f"run {run_id[:12]} in {database.location} is corrupt: restore it from a backup"
                ) from None


def selector_names(database: Database) -> list[str]:
    with database.reading() as connection:
        return sorted(connection.scalars(select(runs.c.selector).distinct()))
