"""Measures a selector's gates, scorers, judge, cuts and generators over its stored runs."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from hone_select.analysis import findings
from hone_select.analysis.estimates import FEWEST_TASKS, Estimate, Tally
from hone_select.analysis.history import Cut, History, cuts_of
from hone_select.analysis.standings import Standings, agreement, favourites
from hone_select.decide.ranking import cut
from hone_select.model.budget import Spend
from hone_select.model.evidence import Call, spend_of
from hone_select.model.run import Run
from hone_select.model.settings import Settings
from hone_select.model.values import readable
from hone_select.store.location import StoreName

Labels = Mapping[int, float]


def audit(name: str, *, store: StoreName = None) -> findings.Audit:
    """Over the finished runs that have the gates and scorers of the selector's latest one."""
    auditor = _Auditor(History(getattr(name, "name", name), store))
    for run in auditor.history.runs():
        auditor.read(run)
    return auditor.audit()


class _Auditor:
    def __init__(self, history: History) -> None:
        self.history, self._settings = history, history.settings
        self._tallies: dict[tuple[Hashable, ...], Tally] = defaultdict(Tally)
        self._spent: dict[Hashable, dict[str, float]] = defaultdict(lambda: defaultdict(int))
        self._tasks: dict[str, int] = {}
        self._task = 0
        self._labelled: set[int] = set()
        self._statuses = Counter[str]()
        self._sources: dict[tuple[str, str], None] = {}
        self._curves: dict[tuple[tuple[str, ...], int], dict[int, Tally]] = {}

    def read(self, run: Run) -> None:
        self._task = self._tasks.setdefault(run.setup.task_id, len(self._tasks))
        standings, labels = Standings(run), self.history.labels_of(run)
        self._statuses[standings.decision.status] += 1
        if len(labels) > 1:
            self._labelled.add(self._task)
        self._read_calls(run)
        self._read_scorers(standings, labels)
        if self._has_same_judge(standings.settings):
            self._read_matches(standings, labels)
        for one in self.history.cuts:
            self._read_cut(standings, labels, one)
        if run.setup.given is None:
            self._read_sources(standings)
        # Stopping at the first good one leaves a pool that is no fair sample.
        if standings.settings.policy != "first_above" and len(run.generations) > 1:
            self._read_growth(standings)

    def _add(self, key: tuple[Hashable, ...], top: float, bottom: float = 1) -> None:
        self._tallies[key].add(self._task, top, bottom)

    def _pay(self, key: Hashable, calls: Sequence[Call]) -> None:
        for unit, amount in spend_of(calls):
            self._spent[key][unit] += amount

    def _has_same_judge(self, settings: Settings) -> bool:
        then, now = settings.pairwise, self._settings.pairwise
        return then is not None and now is not None and then.identity == now.identity

    def _read_calls(self, run: Run) -> None:
        by_name = defaultdict(list)
        for call in run.calls:
            by_name[call.component].append(call)
        judge = self._settings.pairwise if self._has_same_judge(run.setup.settings) else None
        for spec in filter(None, (*self._settings.gates, *self._settings.scorers.values(), judge)):
            name = spec.name
            self._pay(name, by_name[name])
            last_tries = {(call.on, call.sample): call for call in by_name[name]}.values()
            answers = [call for call in last_tries if call.stopped is None]
            values = [call.value for call in answers if call.ok]
            self._add((name, "failures"), len(answers) - len(values), len(answers))
            if spec is judge:
                first = values.count("first")
                self._add((name, "prefers_first"), first, first + values.count("second"))
            elif name not in self._settings.scorers:
                self._add((name, "rejections"), values.count(False), len(values))

    def _read_scorers(self, standings: Standings, labels: Labels) -> None:
        by_length, by_label = standings.signs(standings.lengths()), standings.signs(labels)
        self._add(("labels_prefer_longer",), *agreement(by_label, by_length))
        names, finalists = standings.settings.scorers.keys(), standings.finalists
        leader = standings.ranked(finalists, names)[:1]
        for name in names:
            units = {standing.index: standing.units.get(name) for standing in standings.scored}
            present = [unit for unit in units.values() if unit is not None]
            if len(present) < 2:
                continue
            self._add((name, "ties_at_top"), present.count(max(present)) > 1)
            signs = standings.signs(units)
            self._add((name, "prefers_longer"), *agreement(signs, by_length))
            self._add((name, "agreement"), *agreement(signs, by_label))
            if len(finalists) > 1 and standings.settings.policy == "argmax":
                without = standings.ranked(finalists, names - {name})[0]
                self._add((name, "changed_winner"), without.number != leader[0].number)

    def _read_matches(self, standings: Standings, labels: Labels) -> None:
        name = self._settings.pairwise and self._settings.pairwise.name
        for match in standings.decision.matches:
            if match.outcome != "error":
                self._add((name, "consistency"), match.settled)
            preferred = favourites({index: labels.get(index) for index in (match.a, match.b)})
            if preferred and match.winner is not None:
                self._add((name, "agreement"), match.winner in preferred)

    def _read_cut(self, standings: Standings, labels: Labels, one: Cut) -> None:
        everyone, later = standings.standing, standings.settings.scorers.keys() - one.scorers
        levels = [level for level, own in cuts_of(standings.settings).items() if own == one]
        if standings.all_met(standings.settings.scorers):
            ranked = standings.ranked(everyone, one.scorers)
            lost = {entrant.number for entrant in cut(ranked, one.keep_top, one.keep_margin)[1]}
            verdicts = {e.number: e.total for e in standings.ranked(everyone, later)}
            if lost and (best := favourites(verdicts)):
                self._add((one, "lost_judges_pick"), best <= lost)
        elif levels:
            lost = {s.index for s in everyone if s.fate == "cut" and s.level == levels[0]}
            everyone = [s for s in everyone if (s.level or 0) >= levels[0]]
        else:
            return
        rated = {s.index: labels[s.index] for s in everyone if s.index in labels}
        # A person who saw only the finalists could not have preferred one that was cut.
        if lost & rated.keys() and (best := favourites(rated)):
            self._add((one, "lost_persons_pick"), best <= lost)

    def _read_sources(self, standings: Standings) -> None:
        run, settings, winner = standings.run, standings.settings, standings.decision.winner
        calls: dict[tuple[str, str], list[Call]] = defaultdict(list)
        makers = {spec.name: spec for spec in settings.generators}
        for call in run.calls:
            if (spec := makers.get(call.component)) and call.stopped is None:
                calls["", f"{spec.name} ({spec.model})" if spec.model else spec.name].append(call)
                for name, value in settings.params_of(call.on[0]).items():
                    text = json.dumps(readable(value), ensure_ascii=False)
                    calls[name, f"{name}={text}"].append(call)
        # Whoever made a copy of the winner shares the win.
        won = None if winner is None else run.draft(winner)["id"]
        copies = {i for i, call in run.generations.items() if call.ok and call.value["id"] == won}
        asked = sum(call.stopped is None for call in run.generations.values())
        for source, own in sorted(calls.items(), key=lambda pair: min(c.on for c in pair[1])):
            self._sources[source] = None
            self._pay(source, own)
            if copies:
                indexes = {call.on[0] for call in own}
                self._add((source, "wins"), len(indexes & copies) / len(copies))
                self._add((source, "fair_share"), len(indexes) / asked)

    def _read_growth(self, standings: Standings) -> None:
        scorers: tuple[str, ...] = ()
        for stage in standings.settings.stages:
            scorers += tuple(spec.name for spec in stage.scorers)
            if standings.all_met(scorers) and not standings.decision.budget_stop:
                size = len(standings.run.generations)
                curve = self._curves.setdefault((scorers, size), defaultdict(Tally))
                for n, total in standings.best_totals(scorers):
                    curve[n].add(self._task, total)

    def _growth(self) -> findings.Growth | None:
        """From the most scorers that enough runs gave everyone, at the commonest pool size."""

        def merit(key: tuple[tuple[str, ...], int]) -> tuple[bool, int, int]:
            first = self._curves[key][1].estimate(is_share=False)
            tasks = first.tasks if first else 0
            return tasks >= FEWEST_TASKS, len(key[0]), tasks

        if not self._curves:
            return None
        key = max(self._curves, key=merit)
        bests = {n: tally.estimate(is_share=False) for n, tally in self._curves[key].items()}
        return findings.Growth(
            scorers=list(key[0]), best_total={n: b for n, b in bests.items() if b}
        )

    def _share(self, *key: Hashable) -> Estimate | None:
        return self._tallies[key].estimate()

    def _spend(self, key: Hashable) -> Spend:
        return Spend.model_validate({unit: round(n, 10) for unit, n in self._spent[key].items()})

    def _measures(self, kind: type[findings.ComponentAudit], name: str) -> Any:
        shares = {field: self._share(name, field) for field in kind.model_fields}
        return kind.model_validate(shares | {"name": name, "spent": self._spend(name)})

    def audit(self) -> findings.Audit:
        settings, judge = self._settings, self._settings.pairwise
        groups = list(dict.fromkeys(group for group, _ in self._sources))
        return findings.Audit(
            name=settings.name,
            runs=self._statuses.total(),
            tasks=len(self._tasks),
            labelled_tasks=len(self._labelled),
            left_out=self.history.left_out,
            statuses=self._statuses,
            gates=[self._measures(findings.GateAudit, spec.name) for spec in settings.gates],
            scorers=[self._measures(findings.ScorerAudit, name) for name in settings.scorers],
            labels_prefer_longer=self._share("labels_prefer_longer"),
            judge=self._measures(findings.JudgeAudit, judge.name) if judge else None,
            cuts=[
                findings.CutAudit(
                    after=[name for name in settings.scorers if name in one.scorers],
                    keep_top=one.keep_top,
                    keep_margin=one.keep_margin,
                    lost_judges_pick=self._share(one, "lost_judges_pick"),
                    lost_persons_pick=self._share(one, "lost_persons_pick"),
                )
                for one in self.history.cuts
            ],
            sources=[
                findings.SourceAudit(
                    name=source[1],
                    spent=self._spend(source),
                    wins=self._share(source, "wins"),
                    fair_share=fair.value if (fair := self._share(source, "fair_share")) else None,
                )
                for source in sorted(self._sources, key=lambda source: groups.index(source[0]))
            ],
            growth=self._growth(),
        )
