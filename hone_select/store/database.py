"""Opens a store's database, brings its schema up to date, and names what goes wrong."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError, OperationalError

from hone_select import interrupts
from hone_select.errors import StoreError, UnknownRunError
from hone_select.model.secrets import scrub
from hone_select.store.location import Location
from hone_select.store.tables import SCHEMA_VERSION, metadata

_BUSY_SECONDS = 60
_MOST_OPEN = 16
_MIGRATION_LOCK_ID = 0x686F6E65
_REMEDIES = {
    "full": "free some space, or run `hone-select prune`",
    "No space left": "free some space, or run `hone-select prune`",
    "disk I/O error": "the disk is full or failing; free some space, or name another store",
    "locked": "another process has held it for a minute; end that one",
    "Read-only file system": "name a store in a writable place",
    "Permission denied": "make its folder writable, or name another store",
    "read-only transaction": "name a database that takes writes",
    "readonly": "make it and its folder writable, or name another store",
    "unable to open": "check that its folder can be written to",
    "not a database": "it is corrupt or another kind of file; move it aside or name another store",
    "malformed": "it is corrupt; restore it from a backup, or move it aside",
}


class Database:
    def __init__(self, location: Location, *, create: bool = True) -> None:
        self.location = location
        self.is_sqlite = location.path is not None
        # SQLite has one writer at a time, and waiting on a lock beats its own polling.
        self._writer: AbstractContextManager[Any] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )
        with self._explained("opened"):
            if location.path is not None:
                location.path.parent.mkdir(parents=True, exist_ok=True)
            self._engine = _engine(location)
            self.identity: tuple[int, int | None] | None = None
            """None if it must be opened anew for each use."""
            try:
                self._bring_up_to_date(create)
                self.identity = _identity(location)
            except OperationalError:
                if create or not _is_one_whole_file(location):
                    raise
                # A reader too must make side files, which a read-only or full disk refuses.
                self._engine = _snapshot_engine(location)
                self._bring_up_to_date(create)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._explained("read"), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction."""
        with (
            interrupts.deferred(),
            self._explained("written"),
            self._writer,
            self._engine.begin() as connection,
        ):
            yield connection

    def compact(self) -> None:
        """Give the space of deleted rows back: to the disk, or in PostgreSQL to its tables."""
        statements = [f"VACUUM {name}" for name in metadata.tables]
        if self.is_sqlite:
            statements = ["VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"]
        with self._explained("compacted"), self._writer, self._engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            for statement in statements:
                connection.exec_driver_sql(statement)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, OSError) as error:
            cause = " ".join(str(error.orig if isinstance(error, DBAPIError) else error).split())
            remedy = next((f": {text}" for sign, text in _REMEDIES.items() if sign in cause), "")
            message = f"the store {self.location} cannot be {verb} ({cause}){remedy}"
            raise StoreError(scrub(message)) from None

    @interrupts.deferred()
    def _bring_up_to_date(self, create: bool) -> None:
        with self._engine.connect() as connection:
            if (version := self._version(connection)) == SCHEMA_VERSION:
                return
            if version is None and not create:
                raise _no_store(self.location)
            # Importing Alembic takes longer than all of `explain`.
            from alembic import command
            from alembic.config import Config

            if self.is_sqlite:
                _use_write_ahead_log(connection)
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK_ID})"))
            config = Config(attributes={"connection": connection})
            migrations = str(Path(__file__).with_name("migrations"))
            config.set_main_option("script_location", migrations.replace("%", "%%"))
            command.upgrade(config, "head")
            connection.commit()

    def _version(self, connection: Connection) -> str | None:
        tables = inspect(connection).get_table_names()
        if "hone_select_version" not in tables:
            # A PostgreSQL database may be shared, but a file is one program's own.
            if any(self.is_sqlite or name in metadata.tables for name in tables):
                raise StoreError(
                    f"{self.location} holds another program's tables: name another store"
                )
            return None
        version: str = connection.scalar(text("SELECT version_num FROM hone_select_version"))
        if version is not None and (not version.isdigit() or int(version) > int(SCHEMA_VERSION)):
            raise StoreError(
                f"the store {self.location} has format version {version}, newer than this "
                f"hone-select reads ({SCHEMA_VERSION}): upgrade hone-select"
            )
        return version


def _engine(location: Location) -> Engine:
    # Without hide_parameters, an error message would quote tasks and candidates.
    if location.path is None:
        try:
            return create_engine(
                location.url,
                hide_parameters=True,
                pool_pre_ping=True,
                pool_timeout=None,
                connect_args={"connect_timeout": 10},
            )
        except ImportError:
            raise StoreError("a PostgreSQL store needs the extra: hone-select[postgres]") from None
    engine = create_engine(
        location.url, hide_parameters=True, max_overflow=-1, connect_args={"timeout": _BUSY_SECONDS}
    )

    @event.listens_for(engine, "connect")
    def tune(connection: sqlite3.Connection, _record: object) -> None:
        # With a write-ahead log this survives any crash of the process, without a sync per call.
        connection.execute("PRAGMA synchronous = NORMAL")

    return engine


def _is_one_whole_file(location: Location) -> bool:
    """With nothing waiting in a write-ahead log, the file alone is the store."""
    log = Path(f"{location.path}-wal")
    return location.path is not None and not (log.exists() and log.stat().st_size)


def _snapshot_engine(location: Location) -> Engine:
    assert location.path is not None
    uri = f"{location.path.as_uri()}?immutable=1"
    return create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(uri, uri=True),
        poolclass=NullPool,
        hide_parameters=True,
    )


def _no_store(location: Location) -> UnknownRunError:
    return UnknownRunError(
        f"there is no store at {location}: run a selection first, or name the store "
        "with --store or HONE_SELECT_STORE"
    )


def _use_write_ahead_log(connection: Connection) -> None:
    import tenacity

    # Switching the journal does not wait for other processes, as other statements do.
    tenacity.Retrying(
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, OperationalError) and "locked" in str(error.orig)
        ),
        wait=tenacity.wait_random(0.01, 0.1),
        stop=tenacity.stop_after_delay(_BUSY_SECONDS),
        reraise=True,
    )(connection.exec_driver_sql, "PRAGMA journal_mode = WAL")


def _identity(location: Location) -> tuple[int, int | None]:
    """Changes after a fork, and when the file is deleted or replaced."""
    try:
        return os.getpid(), location.path.stat().st_ino if location.path else 0
    except OSError:
        return os.getpid(), None


_open: dict[Location, Database] = {}
_lock = threading.Lock()


def open_database(location: Location, *, create: bool) -> Database:
    with _lock:
        identity = _identity(location)
        if not create and identity[1] is None:
            raise _no_store(location)
        database = _open.pop(location, None)
        if database is None or database.identity != identity:
            database = Database(location, create=create)
        _open[location] = database
        if len(_open) > _MOST_OPEN:
            _open.pop(next(iter(_open))).close()
        return database
