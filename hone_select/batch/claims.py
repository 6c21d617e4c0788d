"""Keeps two processes from doing, and paying for, the same work at once.

A claim ends with its process, however that ends, so it also shows whether a worker is alive.
"""

import fcntl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from sqlalchemy import func, select, text
from sqlalchemy.exc import DBAPIError

from hone_select.errors import StoreError
from hone_select.model.values import digest
from hone_select.store.database import Database

# PostgreSQL would otherwise take two hours to notice a machine that lost power.
_NOTICE_LOSS = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 5"


def claim(database: Database, work: str) -> AbstractContextManager[bool]:
    """Never waits: the value says whether the claim was free, and so is now held."""
    key = digest(work)[:15]
    if (path := database.location.path) is None:
        return _advisory_lock(database, int(key, 16))
    return _file_lock(path.with_suffix(".claims") / key)


@contextmanager
def _advisory_lock(database: Database, key: int) -> Iterator[bool]:
    with database.reading() as connection:
        connection.execute(text(_NOTICE_LOSS))
        is_held = bool(connection.scalar(select(func.pg_try_advisory_lock(key))))
        connection.commit()
        try:
            yield is_held
        finally:
            # A connection that broke has given the lock up already.
            with suppress(DBAPIError):
                if is_held:
                    connection.execute(select(func.pg_advisory_unlock(key)))


@contextmanager
def _file_lock(path: Path) -> Iterator[bool]:
    try:
        path.parent.mkdir(exist_ok=True)
        file = path.open("a")
    except OSError as error:
        raise StoreError(f"cannot write to {path.parent}: {error.strerror}") from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            is_held = False
        else:
            is_held = True
        try:
            yield is_held
        finally:
            # Closing is not enough while a process that user code forked lives on.
            fcntl.flock(file, fcntl.LOCK_UN)
