"""How a batch ended."""

from pathlib import Path

from hone_select.model.budget import Spend
from hone_select.model.record import Record
from hone_select.model.wording import counted


class Problem(Record):
    place: str
    status: str
    run_id: str | None
    reason: str


class Summary(Record):
    selector: str
    name: str
    seed: int
    out: Path | None
    items: int
    statuses: dict[str, int]
    """A selection's statuses, "error" for an item that could not be run, and "unfinished"."""
    winners: int
    reused: int
    """Items that an earlier run of this batch had finished."""
    left: int
    """Items that a rerun takes up: unfinished, stopped by a budget, or with a call that failed."""
    problems: list[Problem]
    """The first items that have no winner, or that a rerun takes up."""
    spent: Spend
    """By this run and earlier ones together, except for `seconds`."""
    budget_stop: str | None
    """The cap of the batch's budget that was reached."""
    url: str | None = None
    """Of the flow run, in the Prefect UI."""

    @property
    def headline(self) -> str:
        counts = (f"{n:,} {status.replace('_', ' ')}" for status, n in self.statuses.items())
        reused = f" ({self.reused:,} finished earlier)" if self.reused else ""
        return f"{counted(self.items, 'item')}: {', '.join(counts)}{reused}"

    @property
    def advice(self) -> str | None:
        if not self.left:
            is_stuck = self.reused == self.items > self.winners
            return "To select afresh, give the batch another name or seed." if is_stuck else None
        left = counted(self.left, "item")
        if self.budget_stop is None:
            return f"Run the batch again to take up {left}; no call that succeeded is repeated."
        how = "again" if self.budget_stop == "seconds" else "with a higher cap"
        return f"The {self.budget_stop} budget ran out. Run the batch {how} to take up {left}."
