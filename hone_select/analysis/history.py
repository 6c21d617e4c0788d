"""The stored runs of one selector that can be compared with each other, and their labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from hone_select.errors import UnknownRunError
from hone_select.model.record import suggest
from hone_select.model.run import Run
from hone_select.model.settings import PERSON, Settings
from hone_select.store.labels import read_labels
from hone_select.store.location import StoreName
from hone_select.store.runs import databases_to_read, list_runs, read_runs
from hone_select.store.setups import read_setups, selector_names

CHANGED = "made with other gates, scorers or versions"


class Cut(NamedTuple):
    scorers: frozenset[str]
    """All that have spoken by then."""
    keep_top: int
    keep_margin: float | None


def cuts_of(settings: Settings) -> dict[int, Cut]:
    """By the stage that they follow. One after the last stage saves no scoring."""
    cuts, names = {}, frozenset[str]()
    for level, stage in enumerate(settings.stages[:-1]):
        names |= {spec.name for spec in stage.scorers}
        if stage.keep_top is not None:
            cuts[level] = Cut(names, stage.keep_top, stage.keep_margin)
    return cuts


class History:
    """The finished runs with the gates and scorers of `like`, or else of the newest run."""

    def __init__(self, name: str, store: StoreName, like: Settings | None = None) -> None:
        self._name, self._databases = name, databases_to_read(store)
        stored = list_runs(store, selector=name)
        if not stored:
            known = (known for database in self._databases for known in selector_names(database))
            raise UnknownRunError(f"no runs of a selector called {name!r}: {suggest(name, known)}")
        finished = [summary for summary in stored if summary.status != "unfinished"]
        self.settings = like or next(read_runs((finished or stored)[:1])).setup.settings
        self.cuts: dict[Cut, None] = {}
        self._task_of: dict[str, str] = {}
        self._may_have_asked: set[str] = set()
        wanted, alike = _judging(self.settings), set()
        for database in self._databases:
            for run_id, setup in read_setups(database, name):
                self._task_of[run_id] = setup.task_id
                if setup.settings.ask_person_seconds is not None:
                    self._may_have_asked.add(run_id)
                if _judging(setup.settings) == wanted:
                    alike.add(run_id)
                    self.cuts |= dict.fromkeys(cuts_of(setup.settings).values())
        self._stored = stored
        self._alike = [summary for summary in finished if summary.id in alike]
        unfinished, changed = len(stored) - len(finished), len(finished) - len(self._alike)
        self.left_out = +Counter({"unfinished": unfinished, CHANGED: changed})
        """How many runs, by the reason."""

    def runs(self) -> Iterator[Run]:
        """Newest first."""
        return read_runs(self._alike)

    def labels_of(self, run: Run) -> dict[int, float]:
        """By candidate index. A label is about a task and a candidate, whichever run showed it."""
        own = self._labels.get(run.setup.task_id, {})
        made = {index: call.value["id"] for index, call in run.generations.items() if call.ok}
        return {index: own[id_] for index, id_ in made.items() if id_ in own}

    @cached_property
    def _labels(self) -> dict[str, dict[str, float]]:
        written = {
            run_id: labels
            for database in self._databases
            for run_id, labels in read_labels(database, self._name).items()
            if run_id in self._task_of
        }
        # `{candidate: 1}` names the one to keep, unless ratings go higher and 1 is a poor one.
        one_is_best = all(v <= 1 for labels in written.values() for v in labels.values.values())
        lone = {
            id_ for id_, own in written.items() if one_is_best and [*own.values.values()] == [1]
        }
        by_task: dict[str, dict[str, float]] = defaultdict(dict)
        to_open = lone | self._may_have_asked
        for run in read_runs([summary for summary in self._stored[::-1] if summary.id in to_open]):
            ids = {index: call.value["id"] for index, call in run.generations.items() if call.ok}
            own = by_task[run.setup.task_id]
            for call in run.calls:
                if call.component == PERSON and call.ok:
                    own |= {ids[index]: 0 for index in call.on} | {ids[call.on[call.value]]: 1}
            if run.id in lone:
                own |= dict.fromkeys(ids.values(), 0)
        picks, ratings = by_task, defaultdict[str, dict[str, float]](dict)
        for run_id, labels in written.items():
            is_pick = labels.source == "pick" or run_id in lone
            (picks if is_pick else ratings)[self._task_of[run_id]] |= labels.values
        # The two are on different scales, so a task has one kind or the other.
        return picks | {t: own for t, own in ratings.items() if len(own) > 1 or t not in picks}


def _judging(settings: Settings) -> set[object]:
    return {spec.identity for spec in (*settings.gates, *settings.scorers.values())}
