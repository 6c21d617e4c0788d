"""What a selection returns, live or read back from the store."""

import filecmp
import json
import os
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

from hone_select.errors import NoWinnerError, UnknownRunError
from hone_select.model.budget import Spend
from hone_select.model.candidate import Candidate, Score
from hone_select.model.decision import Decision, Fate, Standing, Status
from hone_select.model.evidence import score_of
from hone_select.model.reasons import reason_for
from hone_select.model.run import Run
from hone_select.model.values import decode, readable
from hone_select.model.wording import numbered
from hone_select.stages.recorded import decision_of
from hone_select.store.location import StoreName
from hone_select.store.runs import read_run

_MOST_REASONS_IN_AN_ERROR = 50


class Entry:
    """One candidate in a ranking."""

    def __init__(self, run: Run, standing: Standing, leader: Standing) -> None:
        self._run, self.standing, self._leader = run, standing, leader

    @property
    def id(self) -> str:
        return self._run.draft(self.index)["id"]

    @property
    def index(self) -> int:
        """As in `variation.index`. Explanations count from 1."""
        return self.standing.index

    @cached_property
    def data(self) -> Any:
        return decode(self._run.draft(self.index)["data"], self._run.files_folder)

    @property
    def readable_data(self) -> Any:
        """The data as plain JSON."""
        return readable(self._run.draft(self.index)["data"], self._run.files_folder)

    @property
    def files(self) -> dict[str, Path]:
        """The store's read-only copies."""
        names = self._run.draft(self.index)["files"]
        return {key: self._run.files_folder / name for key, name in names.items()}

    @property
    def total(self) -> float | None:
        """From 0 to 1, at the last stage that it finished."""
        return self.standing.total

    @cached_property
    def scores(self) -> dict[str, Score]:
        """Each on its scorer's own scale. A scorer that was not run has no entry."""
        scorers = self._run.setup.settings.scorers
        draws = {name: self._run.draws(name, self.index) for name in scorers}
        return {name: score_of(calls) for name, calls in draws.items() if calls}

    @property
    def fate(self) -> Fate:
        return self.standing.fate

    @property
    def reason(self) -> str:
        """Why it ended where it did."""
        return reason_for(self.standing, self._leader, self._run.setup.settings)

    @property
    def failed(self) -> tuple[str, ...]:
        """The gates and floors that it did not pass. Only a fallback wins with any."""
        return self.standing.failed

    @property
    def copies(self) -> int:
        """How many times it was generated."""
        return self.standing.copies

    @property
    def generator(self) -> str:
        return self._run.generations[self.index].component

    @property
    def params(self) -> dict[str, Any]:
        """The values of `vary` that it was made with."""
        setup = self._run.setup
        return {} if setup.given is not None else decode(setup.settings.params_of(self.index))

    def as_candidate(self) -> Candidate:
        return Candidate(self.data, self.files, id=self.id)

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write its files and data into a folder, named after its id, and return their paths."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        stem = self.id[:12]
        saved: list[Path] = []
        for key, source in self.files.items():
            label = "".join(c if c.isalnum() else "_" for c in Path(key).stem)[:80]
            target = folder / f"{stem}-{label}{''.join(source.suffixes)}"
            if target in saved and not filecmp.cmp(source, target, shallow=False):
                target = target.with_name(f"{stem}-{len(saved)}-{target.name[13:]}")
            saved.append(Path(shutil.copyfile(source, target)))
        if self.data is None or isinstance(self.data, Path):
            return saved
        if isinstance(self.data, bytes):
            suffix, content = ".bin", self.data
        elif isinstance(self.data, str):
            suffix, content = ".txt", self.data.encode(errors="backslashreplace")
        else:
            suffix, content = ".json", json.dumps(self.readable_data, indent=2).encode()
        (folder / f"{stem}{suffix}").write_bytes(content)
        return [*saved, folder / f"{stem}{suffix}"]

    def __repr__(self) -> str:
        return f"<Entry {numbered(self.index)} {self.id[:8]} {self.fate}, total={self.total}>"


class Result:
    """A selection's outcome. Having no winner is a result too: see `status` and `reason`."""

    def __init__(self, run: Run) -> None:
        self.run = run
        """The whole record, with every call."""
        self.decision: Decision = decision_of(run)

    @property
    def run_id(self) -> str:
        return self.run.id

    @property
    def status(self) -> Status:
        return self.decision.status

    @property
    def reason(self) -> str:
        return self.decision.headline

    @property
    def task(self) -> Any:
        """As the `before` hooks left it."""
        return decode(self.run.setup.task)

    @cached_property
    def ranking(self) -> list[Entry]:
        """Every distinct candidate, best first."""
        standings = self.decision.ranking
        return [Entry(self.run, standing, standings[0]) for standing in standings]

    @property
    def winner(self) -> Entry | None:
        return None if self.decision.winner is None else self.ranking[0]

    @property
    def warnings(self) -> list[str]:
        return list(self.decision.warnings)

    @property
    def spent(self) -> Spend:
        return self.run.spent

    def raise_if_no_winner(self) -> Entry:
        """The winner, or NoWinnerError with each candidate's reason."""
        if self.winner is not None:
            return self.winner
        # The error may travel to a Prefect server, and a reason may quote a candidate.
        if self.run.setup.settings.local_only:
            raise NoWinnerError(f"no winner: see `hone-select explain {self.run_id}`")
        shown = self.ranking[:_MOST_REASONS_IN_AN_ERROR]
        lines = [f"  {numbered(entry.index)} {entry.id[:8]}: {entry.reason}" for entry in shown]
        more = f"See `hone-select explain {self.run_id}`."
        raise NoWinnerError("\n".join([self.reason, *lines, more]))

    def find(self, name: str) -> Entry:
        """A candidate by its number in the explanation ("3" or "#3"), or a prefix of its id."""
        name = str(name).lower()
        found = [e for e in self.ranking if numbered(e.index) in (name, f"#{name}")]
        if not found and (number := name.removeprefix("#")).isdecimal() and len(number) < 8:
            merged = self.run.generations.get(int(number) - 1)
            name = merged.value["id"] if merged is not None and merged.ok else name
        if not found and len(name) >= 4:
            found = [entry for entry in self.ranking if entry.id.startswith(name)]
        if len({entry.id for entry in found}) != 1:
            raise UnknownRunError(
                f"{'several candidates' if found else 'no candidate'} {name!r} in run "
                f"{self.run_id[:12]}: give its number or id as `explain` shows it"
            )
        return found[0]

    def explain(self, candidate: str | None = None) -> str:
        """What `hone-select explain` prints, as plain text of 80 columns."""
        from hone_select.report.terminal import explanation_text

        return explanation_text(self, candidate)

    def __repr__(self) -> str:
        return f"<Result {self.run_id[:12]} {self.status}>"


def load(run_id: str, store: StoreName = None) -> Result:
    """Read a run back: by id, unique prefix, "last", or its Prefect flow run's id."""
    return Result(read_run(run_id, store))
