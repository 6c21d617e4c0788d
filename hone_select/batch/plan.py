"""What a batch is to do, checked before anything is spent."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import Field

from hone_select.batch.items import Item, Tasks, items_of
from hone_select.batch.output import check_output
from hone_select.errors import ConfigError, InputError
from hone_select.model.budget import Budget
from hone_select.model.record import Record, checked
from hone_select.model.secrets import remember_secrets_in
from hone_select.model.values import digest
from hone_select.selector import Selector
from hone_select.session import Request, Session, encode_task
from hone_select.store.database import open_database
from hone_select.store.location import StoreName
from hone_select.store.tables import runs
from hone_select.targets import anchored, load_selector

ITEMS_AT_ONCE = 4


class Options(Record):
    """The settings that may be shown to a Prefect server."""

    name: str = ""
    seed: int = Field(0, strict=True)
    concurrency: int | None = Field(None, ge=1, le=1024, strict=True)
    bulk: bool = False
    no_cuts: bool = False


class Plan:
    def __init__(
        self,
        selector: Selector | str,
        tasks: Tasks,
        *,
        out: str | os.PathLike[str] | None = None,
        store: StoreName = None,
        budget: Budget | None = None,
        **options: Any,
    ) -> None:
        self.options = checked(Options, "batch", options)
        self.target = anchored(selector) if isinstance(selector, str) else None
        selector = load_selector(selector) if isinstance(selector, str) else selector
        if not isinstance(selector, Selector):
            raise ConfigError(f"batch: {selector!r} is no Selector: give one, or file.py:name")
        self.selector = selector.without_cuts() if self.options.no_cuts else selector
        remember_secrets_in(os.environ)
        self.items = items_of(tasks)
        self._check_candidates()
        self.out = None if out is None else Path(out).expanduser().resolve()
        if self.out is not None:
            check_output(self.out, Path(tasks) if isinstance(tasks, str | os.PathLike) else None)
        self.budget = budget
        self.location = Session(self.selector.parts, Request(None, None, 0, store, budget)).location
        # As a URL, so that user code that changes the working folder does not move the store.
        self._store = self.location.with_password
        self.database = open_database(self.location, create=True)
        with self.database.writing() as connection:
            connection.execute(runs.delete().where(runs.c.id == ""))  # Fails if it is read-only.
        self.run_ids = self._run_ids()
        self.id = digest(self.run_ids)[:32]

    @property
    def concurrency(self) -> int:
        """Where every component asks to run alone, they may share a GPU or a global seed."""
        overlaps = any(spec.concurrency > 1 for spec in self.selector.settings.specs)
        return self.options.concurrency or (ITEMS_AT_ONCE if overlaps else 1)

    def request(self, index: int) -> Request:
        item = self.items[index]
        return Request(
            item.task,
            item.candidates,
            self.options.seed,
            self._store,
            self.budget,
            run_id=self.run_ids[index],
            target=self.target,
            eager=not self.options.bulk,
        )

    def _check_candidates(self) -> None:
        bare = next((item for item in self.items if item.candidates is None), None)
        if bare is not None and not self.selector.settings.generators:
            raise InputError(
                f"{bare.place} has no candidates, and {self.selector.name!r} has no generator: "
                'write the row as {"task": ..., "candidates": [...]}'
            )

    def _run_ids(self) -> list[str]:
        """Each comes from what makes its item that item, so a rerun finds it wherever it stands."""
        batch = ["batch", self.options.name, self.selector.fingerprint, self.options.seed]
        seen: Counter[str] = Counter()
        ids = []
        for item in self.items:
            seen[content := _content_id(item)] += 1
            ids.append(digest([batch, content, seen[content]])[:32])
        return ids


def _content_id(item: Item) -> str:
    try:
        candidates = item.candidates and [encode_task(one)[1] for one in item.candidates]
        return f"{encode_task(item.task)[1]}{candidates}"
    except InputError:
        # It cannot be recognised again. Its own run says why, unless a hook makes it usable.
        return os.urandom(16).hex()
