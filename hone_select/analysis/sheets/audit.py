"""What `audit` prints."""

from collections.abc import Iterator

from hone_select.analysis.estimates import FEWEST_TASKS, Estimate
from hone_select.analysis.findings import Audit, ComponentAudit, Growth
from hone_select.analysis.sheets.cells import estimate_cells, left_out_lines, share_of
from hone_select.model.wording import counted, listed
from hone_select.report.phrases import spend_text
from hone_select.report.sheet import Plot, Section, Sheet

_MEASURES = {
    "failures": "calls that failed",
    "rejections": "candidates rejected",
    "ties_at_top": "runs tied at the top",
    "changed_winner": "runs whose winner it changed",
    "prefers_longer": "pairs won by the longer text",
    "consistency": "same answer in both orders",
    "prefers_first": "picks of the first shown",
    "agreement": "agreement with the labels",
}


def audit_sheet(audit: Audit) -> Sheet:
    headline = f"{counted(len(audit.findings), 'finding')} in {counted(audit.runs, 'run')}"
    if audit.too_few_runs:
        headline = f"too few runs: it takes {FEWEST_TASKS} tasks, and the store has {audit.tasks}"
    elif not audit.findings:
        headline = f"nothing stands out in {counted(audit.runs, 'run')}"
    statuses = (f"{count:,} {name.replace('_', ' ')}" for name, count in audit.statuses.items())
    tasks = f"{counted(audit.tasks, 'task')}, {audit.labelled_tasks:,} labelled"
    byline = [f"audit of {audit.name}", tasks, *statuses, "95% intervals"]
    return Sheet(headline, byline, list(_sections(audit)), warnings=left_out_lines(audit.left_out))


def _sections(audit: Audit) -> Iterator[Section]:
    if audit.findings:
        yield Section("Findings", [["!", finding] for finding in audit.findings])
    yield from (_component("Gate", gate) for gate in audit.gates)
    yield from (_component("Scorer", scorer) for scorer in audit.scorers)
    if audit.judge is not None:
        yield _component("Judge", audit.judge)
    for cut in audit.cuts:
        lost = {"lost the later judge's pick": cut.lost_judges_pick}
        lost |= {"lost a person's pick": cut.lost_persons_pick} if audit.labelled_tasks else {}
        hint = ["Runs made with --no-cuts would tell."] * (cut.lost_judges_pick is None)
        yield _shares(f"Cut to {cut.keep_top}", lost, f"after {listed(cut.after)}", hint)
    if len(audit.sources) > 1:
        rows = [
            [source.name, *estimate_cells(source.wins), spend_text(source.spent, {})]
            for source in audit.sources
            if source.fair_share != 1
        ]
        yield Section("Wins", rows, right=[2], note="by generator and variation")
    if audit.growth is not None:
        yield _growth(audit.growth)


def _component(role: str, part: ComponentAudit) -> Section:
    shares = {label: getattr(part, name, None) for name, label in _MEASURES.items()}
    known = {label: share for label, share in shares.items() if share is not None}
    return _shares(f"{role} {part.name}", known, spend_text(part.spent, {}), [])


def _shares(title: str, shares: dict[str, Estimate | None], note: str, lines: list[str]) -> Section:
    # Padded, so that the bars of all sections line up.
    rows = [[f"{label:<28}", *estimate_cells(share)] for label, share in shares.items()]
    return Section(title, rows, right=[2], note=note, lines=lines)


def _growth(growth: Growth) -> Section:
    bests = growth.best_total
    points = [(float(n), share_of(best)) for n, best in bests.items()]
    return Section(
        "Best total against n",
        [[f"n={n:,}", *estimate_cells(best, ".2f")] for n, best in bests.items()],
        right=[2],
        note=f"by {listed(growth.scorers)}",
        plot=Plot("candidates", "best total", points, growth.enough),
    )
