"""Where a store and its files are."""

import operator
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from hone_select.errors import ConfigError
from hone_select.model.hosts import is_this_machine
from hone_select.model.secrets import remember_secret

StoreName = str | os.PathLike[str] | None
"""A path or a SQLAlchemy URL."""
DEFAULT_PATH = Path(".hone/select/spans.db")


@dataclass(frozen=True)
class Location:
    url: URL
    path: Path | None
    """Of the SQLite file; None for a database server."""
    files_folder: Path
    results_folder: Path
    """Where Prefect keeps the results of scoring tasks."""

    def __str__(self) -> str:
        return str(self.path or self.url.set(query={}).render_as_string(hide_password=True))

    @property
    def with_password(self) -> str:
        """Its URL, which names it from any working folder."""
        return self.url.render_as_string(hide_password=False)

    @property
    def without_password(self) -> str:
        """Its URL, fit to hand to another process by way of a Prefect server."""
        url = self.url.difference_update_query(["password", "sslpassword"])
        return url._replace(password=None).render_as_string()

    @property
    def is_local(self) -> bool:
        if self.path is not None:
            return True
        query = self.url.normalized_query
        named = (*query.get("host", ()), *query.get("hostaddr", ()), self.url.host)
        hosts = [host for host in named if host] or [os.environ.get("PGHOST", "/")]
        return all(host.startswith("/") or is_this_machine(host) for host in hosts)


def lasting_folder() -> Path:
    """Under Prefect's home, which outlives the temporary folder that a worker runs in."""
    return Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser() / "hone-select"


def in_deployment() -> bool:
    """Prefect sets this in every process that it starts for a deployment's run."""
    return "PREFECT__FLOW_RUN_ID" in os.environ


def deployment_store(store: StoreName) -> str | os.PathLike[str]:
    """Where a deployment's runs record."""
    return store or os.environ.get("HONE_SELECT_STORE") or lasting_folder() / DEFAULT_PATH.name


def with_own_password(store: str) -> str:
    """HONE_SELECT_STORE if that names the same database, since it may hold the password."""
    own = os.environ.get("HONE_SELECT_STORE")
    address = operator.attrgetter("url.host", "url.port", "url.database")
    return own if own and address(locate(own)) == address(locate(store)) else store


def locate(store: StoreName) -> Location:
    """Where a run records: `store`, else HONE_SELECT_STORE, else the default."""
    default = deployment_store(None) if in_deployment() else DEFAULT_PATH
    if not isinstance(store, str | os.PathLike | None):
        raise ConfigError(f"store={store!r}: make it a path or a SQLAlchemy URL")
    name = os.fspath(store or os.environ.get("HONE_SELECT_STORE") or default)
    return _locate(name, os.getcwd(), os.environ.get("HONE_SELECT_FILES"))  # noqa: PTH109


@lru_cache(maxsize=64)
def _locate(name: str, working_folder: str, files_folder: str | None) -> Location:
    url = _parse(name) if "://" in name else URL.create("sqlite", database=name)
    path = None
    if url.get_backend_name() == "sqlite":
        if url.database in (None, "", ":memory:"):
            raise ConfigError(f"store={name!r} would keep nothing: give the path of a file")
        path = Path(working_folder, Path(str(url.database)).expanduser())
        path = (path / DEFAULT_PATH.name if path.is_dir() else path).resolve()
        url, stem = url.set(database=str(path)), path.with_suffix("")
    else:
        stem = lasting_folder() / f"{url.host or 'localhost'}-{url.port or 5432}-{url.database}"
    kept = Path(files_folder).expanduser().resolve() if files_folder else Path(f"{stem}.files")
    return Location(url, path, kept, Path(f"{stem}.results"))


def _parse(name: str) -> URL:
    try:
        url = make_url(name)
    except (ArgumentError, ValueError):
        raise ConfigError(
            "the store's URL cannot be read: write it as postgresql://user:password@host/database"
        ) from None
    remember_secret(url.password)
    remember_secret(url.query.get("password"))
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() not in ("sqlite", "postgresql"):
        raise ConfigError(f"a {url.drivername} store is not supported: use SQLite or PostgreSQL")
    return url


def places_to_read(store: StoreName) -> list[Location]:
    """The named store or, with none named, the nearest one up from here and the lasting one."""
    if store or os.environ.get("HONE_SELECT_STORE"):
        return [locate(store)]
    here = Path.cwd()
    upward = (folder / DEFAULT_PATH for folder in (here, *here.parents))
    paths = [next(filter(Path.is_file, upward), None), lasting_folder() / DEFAULT_PATH.name]
    return [locate(path) for path in paths if path and path.is_file()] or [locate(None)]
