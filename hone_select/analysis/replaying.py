"""A stored decision made again under other settings, from the record alone."""

import dataclasses
import reprlib
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hone_select.analysis.history import History, cuts_of
from hone_select.decide.totals import mean
from hone_select.errors import ConfigError
from hone_select.model.evidence import Call, Job
from hone_select.model.record import Record, checked, suggest
from hone_select.model.run import Run, Setup
from hone_select.model.settings import Settings
from hone_select.model.wording import counted
from hone_select.result import Entry, Result
from hone_select.stages.order import decide
from hone_select.stages.recorded import NotRecordedError, RecordedEvidence
from hone_select.store.location import StoreName
from hone_select.store.runs import read_run

_PER_STAGE = ("keep_top", "keep_margin")
_PLAIN = ("weights", "floor", "missing", "tie_margin", "min_confidence", "policy", "threshold")
_CHANGEABLE = (*_PLAIN, *_PER_STAGE, "fallback")


class Need(Record):
    """Answers that the new path asks of one component, and that the record does not hold."""

    component: str
    on: tuple[tuple[int, ...], ...]
    """The candidate indexes of each call."""
    cost: float
    usd: float | None
    """Declared, or else what its other calls cost on average. None is unknown."""


@dataclass(frozen=True)
class Replay:
    before: Result
    changes: Mapping[str, Any]
    after: Result | None
    """None if the record cannot tell: see `needs`."""
    needs: tuple[Need, ...] = ()
    """The first gap. What would be asked after it depends on the answers."""

    @property
    def winner(self) -> Entry | None:
        return self.after.winner if self.after else None

    @property
    def changed(self) -> bool | None:
        """Whether the winner is another. None if the record cannot tell."""
        return None if self.after is None else _id(self.before.winner) != _id(self.winner)

    def explain(self) -> str:
        """What `hone-select replay` prints."""
        from hone_select.analysis.sheets.replay import replay_sheet

        return replay_sheet(self).as_text()


class Change(Record):
    run_id: str
    before: int | None
    """The winner's number, counted from 1 as in an explanation."""
    after: int | None
    headline: str


class Replays(Record):
    """What other settings would have done to all of a selector's runs."""

    selector: str
    settings: dict[str, Any]
    decided: int
    changes: list[Change]
    undecided: list[str]
    """The ids of runs whose record cannot tell."""
    needed_calls: dict[str, int]
    """The least that deciding those would take, like `needed_cost` and `needed_usd`."""
    needed_cost: float
    needed_usd: float
    calls: dict[str, tuple[int, int]]
    """By component, before and after, over the decided runs."""
    labels_prefer_new: int
    labels_prefer_old: int
    left_out: dict[str, int]

    def explain(self) -> str:
        """What `hone-select replay --selector` prints."""
        from hone_select.analysis.sheets.replay import replays_sheet

        return replays_sheet(self).as_text()


def replay(run_id: str, *, store: StoreName = None, **settings: Any) -> Replay:
    """Redo every cut and match of a run, calling nothing and guessing nothing.

    `weights`, `floor`, `missing`, `tie_margin`, `min_confidence`, `policy`, `threshold` and
    `fallback` are as on a Selector; scorers that `weights` or `floor` leave out keep theirs.
    `keep_top` and `keep_margin` take a list, stage by stage, or one value for the only cut.
    """
    return _replayed(read_run(run_id, store), settings)


def replay_all(name: str, *, store: StoreName = None, **settings: Any) -> Replays:
    """`replay` over the finished runs of a selector that have its latest gates and scorers."""
    history = History(name, store)
    changed_settings(history.settings, settings)
    changes, undecided, decided = [], [], 0
    needed, before, after = Counter[str](), Counter[str](), Counter[str]()
    cost = usd = 0.0
    new_is_better = Counter[bool]()
    for run in history.runs():
        try:
            again = _replayed(run, settings)
        except ConfigError:
            history.left_out["with stages or a policy that these settings do not fit"] += 1
            continue
        if again.after is None:
            undecided.append(run.id)
            for need in again.needs:
                needed[need.component] += len(need.on)
                cost, usd = cost + need.cost, usd + (need.usd or 0)
            continue
        decided += 1
        before.update(answers_by_component(run))
        after.update(answers_by_component(again.after.run))
        if again.changed:
            old, new = again.before.decision.winner, again.after.decision.winner
            changes.append(
                Change(
                    run_id=run.id,
                    before=_number(old),
                    after=_number(new),
                    headline=again.after.reason,
                )
            )
            labels = history.labels_of(run)
            if old in labels and new in labels and labels[old] != labels[new]:
                new_is_better[labels[new] > labels[old]] += 1
    return Replays(
        selector=name,
        settings=settings,
        decided=decided,
        changes=changes,
        undecided=undecided,
        needed_calls=needed,
        needed_cost=cost,
        needed_usd=usd,
        calls={component: (count, after[component]) for component, count in before.items()},
        labels_prefer_new=new_is_better[True],
        labels_prefer_old=new_is_better[False],
        left_out=history.left_out,
    )


def answers_by_component(run: Run) -> Counter[str]:
    names = {spec.name for spec in run.setup.settings.specs}
    answered = (call.component for call in run.answers.values() if call.stopped is None)
    return Counter(name for name in answered if name in names)


def changed_settings(stored: Settings, changes: Mapping[str, Any]) -> Settings:
    for name in changes.keys() - set(_CHANGEABLE):
        raise ConfigError(f"replay: {name} cannot be changed: {suggest(name, _CHANGEABLE)}")
    fields = {name: getattr(stored, name) for name in Settings.model_fields}
    policy = changes.get("policy", stored.policy)
    if policy != stored.policy:
        if policy == "judge_pick":
            raise ConfigError(
                "replay: policy='judge_pick' needs a list judge, which this run did not have: "
                "rescore its candidates with `hone-select run TARGET --from RUN`"
            )
        fields["threshold"] = None
        # A list judge's answers are no matches.
        if stored.policy == "judge_pick" or policy == "cheapest_passing":
            fields["pairwise"] = None
    for name, value in changes.items():
        if name in _PER_STAGE:
            continue
        old = fields[name]
        if name == "floor" and isinstance(old, int | float):
            old = dict.fromkeys(stored.scorers, old)
        both_by_scorer = isinstance(old, dict) and isinstance(value, Mapping)
        fields[name] = {**old, **value} if both_by_scorer else value
    if isinstance(fields["floor"], Mapping):
        fields["floor"] = {name: low for name, low in fields["floor"].items() if low is not None}
    fields["stages"] = _changed_stages(stored, changes)
    return checked(Settings, "replay", fields)


def _changed_stages(stored: Settings, changes: Mapping[str, Any]) -> list[dict[str, Any]]:
    stages = [dict(stage) for stage in stored.stages]
    for name in (name for name in _PER_STAGE if name in changes):
        values, given = changes[name], f"replay: {name}={reprlib.repr(changes[name])}"
        if values is None:
            by_level = dict.fromkeys(range(len(stages)))
        elif isinstance(values, list | tuple):
            by_level = dict(enumerate(values))
        elif len(cuts := cuts_of(stored)) > 1:
            raise ConfigError(f"{given}: there are {len(cuts)} cuts: give a value for each stage")
        else:
            by_level = {next(iter(cuts), 0): values}
        if len(by_level) > len(stages):
            raise ConfigError(f"{given}: the run has only {counted(len(stages), 'stage')}")
        for level, value in by_level.items():
            stages[level][name] = value
            if value is None:
                stages[level]["keep_margin"] = None
    return stages


class _Path(RecordedEvidence):
    """A decision, and the questions that led to it."""

    def __init__(self, setup: Setup, answers: Mapping[Job, Call]) -> None:
        super().__init__(answers)
        self.questions: list[list[Job]] = []
        self.decision = decide(setup, self)

    def ask(self, groups: Sequence[Sequence[Job]]) -> dict[Job, Call]:
        answers = super().ask(groups)
        self.questions.append(list(answers))
        return answers


def _path_of(setup: Setup, run: Run) -> _Path:
    """A budget's stop holds on the path that was taken. On another it would have come elsewhere."""
    answered = {job: call for job, call in run.answers.items() if call.stopped is None}
    if len(answered) < len(run.answers):
        with suppress(NotRecordedError):
            path = _Path(setup, run.answers)
            if path.questions == _Path(run.setup, run.answers).questions:
                return path
    return _Path(setup, answered)


def _replayed(run: Run, changes: Mapping[str, Any]) -> Replay:
    before, settings = Result(run), changed_settings(run.setup.settings, changes)
    setup = run.setup.model_copy(update={"settings": settings})
    try:
        path = _path_of(setup, run)
    except NotRecordedError as gap:
        return Replay(before, changes, None, _needs(run, gap.jobs))
    decision = path.decision
    if run.decision is not None and settings.model_dump() == run.setup.settings.model_dump():
        # Those of the `after` hooks come from outside the stages.
        decision = decision.model_copy(update={"warnings": run.decision.warnings})
    asked = {job for jobs in path.questions for job in jobs}
    calls = [call for call in run.calls if call.job in asked]
    again = dataclasses.replace(run, setup=setup, calls=calls, decision=decision)
    return Replay(before, changes, Result(again))


def _needs(run: Run, jobs: Sequence[Job]) -> tuple[Need, ...]:
    specs = {spec.name: spec for spec in run.setup.settings.specs}
    needs = []
    for name in dict.fromkeys(job.component for job in jobs):
        on = tuple(job.on for job in jobs if job.component == name)
        cost, usd = (specs[name].cost, specs[name].usd) if name in specs else (0, None)
        if usd is None:
            usd = mean(call.usd for call in run.calls if call.component == name and call.ok)
        needs.append(Need(component=name, on=on, cost=cost * len(on), usd=usd and usd * len(on)))
    return tuple(needs)


def _id(entry: Entry | None) -> str | None:
    return entry.id if entry else None


def _number(index: int | None) -> int | None:
    return None if index is None else index + 1
