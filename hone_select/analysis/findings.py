"""What an audit measures, and which of it deserves a word. Shares run from 0 to 1."""

from collections.abc import Iterator

from hone_select.analysis.estimates import FEWEST_TASKS, Estimate
from hone_select.model.budget import Spend
from hone_select.model.record import Record
from hone_select.model.wording import counted, listed

_PLATEAU = 0.9


class ComponentAudit(Record):
    name: str
    spent: Spend
    failures: Estimate | None


class GateAudit(ComponentAudit):
    rejections: Estimate | None
    """Of the candidates that it gave a verdict on."""


class ScorerAudit(ComponentAudit):
    ties_at_top: Estimate | None
    changed_winner: Estimate | None
    """Runs in which another finalist would have had the best total without it."""
    prefers_longer: Estimate | None
    """Pairs in which the longer text scored higher, a tie counting half."""
    agreement: Estimate | None
    """Pairs that it put in the order of their labels, a tie counting half."""


class JudgeAudit(ComponentAudit):
    consistency: Estimate | None
    """Matches with the same answer in both orders."""
    prefers_first: Estimate | None
    """Of the answers that named a winner."""
    agreement: Estimate | None
    """Of the matches won between candidates whose labels differ."""


class CutAudit(Record):
    after: list[str]
    keep_top: int
    keep_margin: float | None
    lost_judges_pick: Estimate | None
    """Only runs that were scored without the cut can tell."""
    lost_persons_pick: Estimate | None


class SourceAudit(Record):
    """A generator, or one value of `vary`."""

    name: str
    spent: Spend
    wins: Estimate | None
    """Of the runs with a winner in which it took part."""
    fair_share: float | None
    """Its share of the candidates in those runs."""


class Growth(Record):
    """The best total among n candidates drawn from those made. If none can win, that is 0."""

    scorers: list[str]
    best_total: dict[int, Estimate]

    @property
    def enough(self) -> int:
        """The fewest candidates that bring most of what all of them do."""
        first, *_, last = (best.value for best in self.best_total.values())
        wanted = first + _PLATEAU * (last - first) - 1e-9
        return next(n for n, best in self.best_total.items() if best.value >= wanted)


class Audit(Record):
    """An estimate is None where no run can tell."""

    name: str
    runs: int
    tasks: int
    labelled_tasks: int
    left_out: dict[str, int]
    statuses: dict[str, int]
    gates: list[GateAudit]
    scorers: list[ScorerAudit]
    labels_prefer_longer: Estimate | None
    judge: JudgeAudit | None
    cuts: list[CutAudit]
    sources: list[SourceAudit]
    growth: Growth | None

    @property
    def too_few_runs(self) -> bool:
        return self.tasks < FEWEST_TASKS

    @property
    def findings(self) -> list[str]:
        """Only what the whole of an interval supports."""
        if self.too_few_runs:
            return []
        return [
            *_failures(self),
            *(line for scorer in self.scorers for line in _of_scorer(scorer, self)),
            *(_of_judge(self.judge) if self.judge else ()),
            *_of_gates_and_cuts(self),
            *_of_generation(self),
        ]

    def explain(self) -> str:
        """What `hone-select audit` prints."""
        from hone_select.analysis.sheets.audit import audit_sheet

        return audit_sheet(self).as_text()


def _over(share: Estimate | None, line: float) -> str | None:
    return f"{share.value:.0%}" if share and share.is_above(line) else None


def _under(share: Estimate | None, line: float) -> str | None:
    return f"{share.value:.0%}" if share and share.is_below(line) else None


def _failures(audit: Audit) -> Iterator[str]:
    for part in (*audit.gates, *audit.scorers, audit.judge):
        if part and (share := _over(part.failures, 0.05)):
            yield f"{part.name} fails on {share} of its calls"


def _of_scorer(scorer: ScorerAudit, audit: Audit) -> Iterator[str]:
    name, people = scorer.name, audit.labels_prefer_longer
    if share := _under(scorer.agreement, 0.5):
        yield f"{name} agrees with the labels on only {share} of pairs: is its scale reversed?"
    elif share := _under(scorer.agreement, 0.55):
        yield f"{name} agrees with the labels on {share} of pairs, hardly more than a coin would"
    if share := _over(scorer.ties_at_top, 0.3):
        yield f"{name} ties at the top in {share} of runs, leaving the pick to something else"
    if share := _over(scorer.prefers_longer, max(0.6, people.value if people else 0)):
        theirs = f", and the labels in {people.value:.0%}" if people else ""
        yield f"{name} prefers the longer text in {share} of pairs{theirs}"
    cuts_by_it = any(name in cut.after for cut in audit.cuts)
    is_paid = scorer.spent.cost or scorer.spent.usd
    if is_paid and not cuts_by_it and (share := _under(scorer.changed_winner, 0.1)):
        yield f"{name} is paid for, but changes the winner in {share} of runs"


def _of_judge(judge: JudgeAudit) -> Iterator[str]:
    if share := _under(judge.consistency, 0.8):
        yield f"{judge.name} gives the same answer in both orders in only {share} of matches"
    if share := _over(judge.prefers_first, 0.55) or _under(judge.prefers_first, 0.45):
        yield f"{judge.name} picks by position: it names the first shown in {share} of its answers"


def _of_gates_and_cuts(audit: Audit) -> Iterator[str]:
    for gate in audit.gates:
        if share := _over(gate.rejections, 0.5):
            yield f"{gate.name} rejects {share} of candidates: put its rule in the prompt"
    for cut in audit.cuts:
        for whose, lost in (
            ("the judge's", cut.lost_judges_pick),
            ("a person's", cut.lost_persons_pick),
        ):
            if share := _over(lost, 0.2):
                yield (
                    f"keeping {cut.keep_top} after {listed(cut.after)} loses {whose} favourite in "
                    f"{share} of runs: `tune` says what that costs"
                )


def _of_generation(audit: Audit) -> Iterator[str]:
    for source in audit.sources:
        fair = source.fair_share or 0
        if share := _over(source.wins, fair * 1.2) or _under(source.wins, fair * 0.8):
            yield f"{source.name} makes {fair:.0%} of the candidates and {share} of the winners"
    if (growth := audit.growth) and growth.enough <= 0.75 * (most := max(growth.best_total)):
        yield (
            f"{counted(growth.enough, 'candidate')} would bring {_PLATEAU:.0%} of what {most} add "
            "to the best total"
        )
