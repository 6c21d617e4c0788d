"""An explanation as terminal text, laid out for 80 columns."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from hone_select.model.values import as_text
from hone_select.model.wording import clipped, counted, listed, numbered
from hone_select.report import phrases
from hone_select.report.explanation import CandidateView, Explanation, MatchView, explanation_of
from hone_select.report.layout import (
    STATUS_STYLES,
    Cell,
    bar,
    grid,
    plain,
    section,
    to_text,
    warnings_section,
)
from hone_select.result import Entry, Result

_MOST_ROWS = 16
_MOST_WINNER_LINES = 12
_MOST_SCORE_COLUMNS = 5
_ROOM_FOR_SCORES = 38
_FATE_STYLES = {"won": "bold green", "finalist": "", "rejected": "red", "unverified": "yellow"}


def explanation_text(result: Result, candidate: str | None = None) -> str:
    return to_text(render(result) if candidate is None else render_candidate(result, candidate))


def render(result: Result, *, everything: bool = False) -> RenderableType:
    """Long lists are shortened unless `everything`."""
    most = None if everything else _MOST_ROWS
    ranked = [
        e for e in result.ranking if e.standing.level is not None or e.fate in ("won", "finalist")
    ]
    explanation = explanation_of(result, ranked[:most])
    return Group(
        plain(explanation.headline, f"bold {STATUS_STYLES[explanation.status]}"),
        _byline(explanation),
        section("Task", plain(clipped(as_text(explanation.task, indent=None), 230))),
        *_winner(explanation, everything),
        _funnel(explanation),
        *_ranking(explanation, len(ranked)),
        *_missing_scores(explanation),
        *_judging(explanation, explanation.matches, most),
        *_ties(explanation),
        *_out_of_the_running(result.ranking, explanation, most),
        _spend(explanation),
        *warnings_section(explanation.warnings),
        *_footer(explanation),
    )


def render_candidate(result: Result, name: str) -> RenderableType:
    """Why one candidate ended where it did, and all that is known of it."""
    entry = result.find(name)
    explanation = explanation_of(result, [entry])
    (candidate,) = explanation.candidates
    verb = {"won": "won"}.get(
        entry.fate, "is undecided" if result.status == "unfinished" else "lost"
    )
    own_matches = [match for match in explanation.matches if candidate.number in (match.a, match.b)]
    rank = f"{result.ranking.index(entry) + 1} of {len(result.ranking)}"
    place = f"{phrases.fate_of(candidate)}, ranked {rank}"
    return Group(
        plain(f"candidate {candidate.number} {verb}: {candidate.reason}", "bold"),
        plain(" · ".join([place, *phrases.origin_of(candidate)]), "dim"),
        *_gates(candidate),
        *_scores(candidate, explanation),
        *_judging(explanation, own_matches, None),
        section("Content", *_content(candidate, None), note=candidate.id),
    )


def _byline(explanation: Explanation) -> Text:
    started = explanation.started.astimezone().strftime("%Y-%m-%d %H:%M")
    parts = [explanation.selector, explanation.status.replace("_", " "), explanation.policy]
    return plain(" · ".join([*parts, f"run {explanation.run_id[:12]}", started]), "dim")


def _content(candidate: CandidateView, most_lines: int | None) -> Iterator[RenderableType]:
    if candidate.data is not None and candidate.data not in candidate.files.values():
        lines = as_text(candidate.data).split("\n")
        if most_lines is not None:
            hidden = len(lines) - most_lines
            lines = [line if len(line) <= 400 else f"{line[:400]}…" for line in lines[:most_lines]]
            lines += [f"… {counted(hidden, 'more line')}"] if hidden > 0 else []
        yield plain("\n".join(lines))
    if candidate.files:
        yield grid([plain(key, "dim"), path] for key, path in candidate.files.items())


def _winner(explanation: Explanation, everything: bool) -> Iterator[RenderableType]:
    if explanation.winner is not None:
        winner = explanation.candidates[0]
        content = _content(winner, None if everything else _MOST_WINNER_LINES)
        note = " · ".join([f"#{winner.number}", *phrases.origin_of(winner)])
        yield section("Winner", *content, note=note)


def _funnel(explanation: Explanation) -> RenderableType:
    widest = max((step.count for step in explanation.funnel), default=0) or 1
    rows = ((f"{s.count:,}", bar(s.count / widest), s.step) for s in explanation.funnel)
    return section("Funnel", grid(rows, right=[0]))


def _ranking(explanation: Explanation, count: int) -> Iterator[RenderableType]:
    if not explanation.candidates:
        return
    weights = explanation.weights
    in_columns = list(weights) if len(weights) <= _MOST_SCORE_COLUMNS else []
    header = [name if weights[name] == 1 else f"{name} ×{weights[name]:g}" for name in in_columns]
    legend = []
    if sum(max(len(title), len("missing")) + 2 for title in header) > _ROOM_FOR_SCORES:
        legend = [f"{letter} {title}" for letter, title in zip("ABCDE", header, strict=False)]
        header = [entry[0] for entry in legend]
    rows: list[list[Cell]] = []
    for candidate in explanation.candidates:
        cells = [phrases.score_cell(candidate, name) for name in in_columns]
        fate = phrases.fate_of(candidate) + (
            f" after stage {candidate.stage}" * (candidate.fate == "cut")
        )
        rows.append(
            [
                plain(f"#{candidate.number}", "bold" if candidate.fate == "won" else ""),
                plain(candidate.id[:8], "dim"),
                *(plain(cell, "yellow" if cell == "missing" else "") for cell in cells),
                *[phrases.number_text(candidate.total)] * bool(weights),
                plain(fate, _FATE_STYLES.get(candidate.fate, "dim")),
            ]
        )
    titles = ["", "id", *header, *["total"] * bool(weights), ""]
    body: list[RenderableType] = [grid(rows, header=titles, right=[0, *range(2, len(titles) - 1)])]
    if legend:
        body.append(plain(" · ".join(legend), "dim"))
    if count > len(rows):
        body.append(plain(f"… and {count - len(rows):,} more; --all lists them", "dim"))
    yield section("Ranking", *body, note="scores on 0 to 1" if weights else "")
    # The table shows the parts of a plain mean; the sums are for where it does not.
    sums = [
        [f"#{candidate.number}", text]
        for place, candidate in enumerate(explanation.candidates)
        if (place < 2 and len(candidate.scores) > 1) or candidate.capped or not in_columns
        if (text := phrases.sum_of(candidate, explanation))
    ]
    if sums:
        yield section("Totals", grid(sums, right=[0]))


def _missing_scores(explanation: Explanation) -> Iterator[RenderableType]:
    by_cause: dict[str, list[str]] = {}
    for candidate in explanation.candidates:
        for score in candidate.scores:
            if score.value is None:
                cause = f"{score.name}: {clipped(score.error or '', 200)}"
                by_cause.setdefault(cause, []).append(f"#{candidate.number}")
    if by_cause:
        yield section("Missing scores", _grouped(by_cause, None))


def _grouped(by_cause: dict[str, list[str]], most: int | None) -> RenderableType:
    rows = []
    for cause, numbers in list(by_cause.items())[:most]:
        shown = (
            numbers
            if most is None or len(numbers) <= 8
            else [*numbers[:6], f"+{len(numbers) - 6:,}"]
        )
        lines = (" ".join(shown[start : start + 4]) for start in range(0, len(shown), 4))
        rows.append(["\n".join(lines), cause])
    if most is not None and len(by_cause) > most:
        rows.append(["…", f"{counted(len(by_cause) - most, 'more reason')}; --all lists them"])
    table = grid(rows)
    table.columns[0].no_wrap = True
    return table


def _judging(
    explanation: Explanation, matches: Sequence[MatchView], most: int | None
) -> Iterator[RenderableType]:
    if pick := explanation.list_pick:
        shown = clipped(" ".join(f"#{number}" for number in pick.shown), 150)
        rows = [["shown", shown], ["picked", clipped(phrases.answer_of(pick), 400)]]
        yield section("Pick", grid(rows), note=f"by {explanation.judge}")
    if not matches:
        return
    body: list[RenderableType] = []
    if most is not None and len(matches) > most:
        body.append(plain(f"… {len(matches) - most} earlier ones; --all lists them", "dim"))
        matches = matches[-most:]
    for match in matches:
        style = "" if match.outcome in ("won", "drawn") else "yellow"
        body.append(
            Text.assemble(f"#{match.a} v #{match.b}  ", plain(phrases.outcome_of(match), style))
        )
        orders = (
            (plain(f"  #{o.shown[0]} shown first →", "dim"), clipped(phrases.answer_of(o), 240))
            for o in match.orders
        )
        body.append(grid(orders))
    yield section("Matches", *body, note=f"judged by {explanation.judge}")


def _ties(explanation: Explanation) -> Iterator[RenderableType]:
    lines = [f"Broken by {explanation.tiebreak}."] if explanation.tiebreak else []
    if explanation.unsettled:
        others = listed(f"#{number}" for number in explanation.unsettled)
        lines.append(f"Unsettled: nothing showed #{explanation.winner} to be better than {others}.")
    if lines:
        yield section("Tie", plain(" ".join(lines)))


def _out_of_the_running(
    ranking: Sequence[Entry], explanation: Explanation, most: int | None
) -> Iterator[RenderableType]:
    by_cause: dict[str, list[str]] = {}
    for entry in sorted(ranking, key=lambda entry: entry.index):
        if entry.fate not in ("won", "finalist", "cut"):
            by_cause.setdefault(entry.reason, []).append(numbered(entry.index))
    for failure in explanation.failed_generations:
        cause = f"{failure.generator} failed: {clipped(failure.error, 200)}"
        by_cause.setdefault(cause, []).append(f"#{failure.number}")
    if by_cause:
        title = "So far" if explanation.status == "unfinished" else "Out of the running"
        yield section(title, _grouped(by_cause, most))


def _spend(explanation: Explanation) -> RenderableType:
    columns = {
        "calls": [f"{c.spent.calls:,}" for c in explanation.components],
        "cached": [f"{c.cached:,}" * bool(c.cached) for c in explanation.components],
        "failed": [f"{c.failed:,}" * bool(c.failed) for c in explanation.components],
        "cost": [f"{c.spent.cost:g}" * bool(c.spent.cost) for c in explanation.components],
        "money": [phrases.money(c.spent.usd) * bool(c.spent.usd) for c in explanation.components],
        "tokens": [f"{c.spent.tokens:,}" * bool(c.spent.tokens) for c in explanation.components],
        "time": [
            phrases.duration(c.spent.seconds) * bool(c.spent.calls) for c in explanation.components
        ],
    }
    used = {title: cells for title, cells in columns.items() if any(cells)}
    rows = zip([c.name for c in explanation.components], *used.values(), strict=True)
    body = [grid(rows, header=["", *used], right=range(1, 8))] if used else []
    return section("Spent", *body, note=phrases.spend_text(explanation.spent, explanation.budget))


def _footer(explanation: Explanation) -> Iterator[RenderableType]:
    run = explanation.run_id[:12]
    yield ""
    if explanation.status == "unfinished":
        yield plain(f"Finish it: hone-select resume {run}", "dim")
    elif explanation.candidate_count:
        yield plain(f"One candidate in full: hone-select explain {run} --candidate N", "dim")
    if explanation.url:
        yield plain(explanation.url, "dim")


def _gates(candidate: CandidateView) -> Iterator[RenderableType]:
    words = {
        True: plain("passed", "green"),
        False: plain("failed", "red"),
        None: plain("no verdict", "yellow"),
    }
    rows: list[list[Cell]] = []
    for gate in candidate.gates:
        rows.append([gate.name, words[gate.passed], gate.error or gate.reason or ""])
        if gate.error and gate.reply:
            rows.append(["", plain("reply", "dim"), gate.reply])
    if rows:
        yield section("Gates", grid(rows))


def _scores(candidate: CandidateView, explanation: Explanation) -> Iterator[RenderableType]:
    rows: list[list[Cell]] = []
    for score in candidate.scores:
        lines = [phrases.score_text(score), score.reason]
        lines.append(score.error and score.reply and f"reply: {score.reply}")
        rows.append([score.name, "\n".join(filter(None, lines))])
    asked = {score.name for score in candidate.scores}
    rows += [[name, plain("not run", "dim")] for name in explanation.weights if name not in asked]
    if total := phrases.sum_of(candidate, explanation):
        rows.append([plain("total", "bold"), total])
    if rows:
        yield section("Scores", grid(rows))
