"""What `replay` prints, for one run and for all of a selector's."""

import json
from collections.abc import Mapping
from typing import Any

from hone_select.analysis.replaying import Need, Replay, Replays, answers_by_component
from hone_select.analysis.sheets.cells import left_out_lines
from hone_select.model.wording import clipped, counted, listed, numbered
from hone_select.report.phrases import money, number_text
from hone_select.report.sheet import Section, Sheet
from hone_select.result import Entry, Result

_MOST_ROWS = 16


def replay_sheet(replay: Replay) -> Sheet:
    before, after = replay.before, replay.after
    run = before.run_id[:12]
    byline = [f"replay of run {run}", _changes_text(replay.changes), "nothing was called"]
    if after is None:
        lacking = counted(sum(len(need.on) for need in replay.needs), "answer")
        lines = [
            "More may follow, depending on those answers. To get them, change the selector and "
            f"run: hone-select run TARGET --from {run}"
        ]
        needs = Section("Never taken", [_need_row(need) for need in replay.needs], lines=lines)
        return Sheet(f"the record cannot tell: these settings need {lacking} more", byline, [needs])
    old, new = (numbered(r.winner.index) if r.winner else "nobody" for r in (before, after))
    headline = f"the winner changes from {old} to {new}" if replay.changed else f"{new} still wins"
    calls_after = answers_by_component(after.run)
    calls = {name: (n, calls_after[name]) for name, n in answers_by_component(before.run).items()}
    verdicts = Section("Verdict", [["before", before.reason], ["after", after.reason]])
    new_warnings = [warning for warning in after.warnings if warning not in before.warnings]
    sections = [verdicts, *_moves(before, after), *_calls(calls)]
    return Sheet(headline, byline, sections, warnings=new_warnings)


def replays_sheet(replays: Replays) -> Sheet:
    changes, sections = replays.changes, []
    if changes:
        rows = [
            [
                c.run_id[:12],
                f"{_winner_text(c.before)} → {_winner_text(c.after)}",
                clipped(c.headline, 48),
            ]
            for c in changes[:_MOST_ROWS]
        ]
        sections.append(Section("Changed", rows, lines=_more(len(changes))))
    if labelled := replays.labels_prefer_new + replays.labels_prefer_old:
        line = (
            f"They prefer the new winner in {replays.labels_prefer_new:,} of the "
            f"{counted(labelled, 'change')} that they can tell apart."
        )
        sections.append(Section("Labels", lines=[line]))
    sections += _calls(replays.calls)
    if replays.undecided:
        calls = listed(
            f"{counted(n, 'call')} of {name}" for name, n in replays.needed_calls.items()
        )
        line = (
            f"{counted(len(replays.undecided), 'run')}, such as {replays.undecided[0][:12]}, would "
            f"need at least {calls} ({_price(replays.needed_cost, replays.needed_usd)})."
        )
        sections.append(Section("The record cannot tell", lines=[line]))
    headline = f"these settings change {len(changes):,} of {counted(replays.decided, 'winner')}"
    if replays.undecided:
        headline += f", and leave {counted(len(replays.undecided), 'run')} undecided"
    return Sheet(
        headline,
        [f"replay of {replays.selector}", _changes_text(replays.settings), "nothing was called"],
        sections,
        warnings=left_out_lines(replays.left_out),
    )


def _changes_text(changes: Mapping[str, Any]) -> str:
    pairs = (f"{name}={json.dumps(value, default=str)}" for name, value in changes.items())
    return ", ".join(pairs) or "the same settings"


def _winner_text(number: int | None) -> str:
    return "nobody" if number is None else f"#{number}"


def _need_row(need: Need) -> list[str]:
    subjects = dict.fromkeys(" v ".join(map(numbered, on)) for on in need.on)
    calls = f"{counted(len(need.on), 'call')}, {_price(need.cost, need.usd)}"
    return [need.component, calls, clipped(", ".join(subjects), 120)]


def _price(cost: float, usd: float | None) -> str:
    parts = [*[f"cost {cost:g}"] * bool(cost), *([f"about {money(usd)}"] if usd else [])]
    return " and ".join(parts) or "no known cost"


def _moves(before: Result, after: Result) -> list[Section]:
    def standing(place: int, entry: Entry) -> list[str]:
        return [str(place), number_text(entry.total), entry.fate.replace("_", "-")]

    old = {entry.index: standing(place, entry) for place, entry in enumerate(before.ranking, 1)}
    new = {entry.index: standing(place, entry) for place, entry in enumerate(after.ranking, 1)}
    rows = []
    for index in new | old:
        was, now = old.get(index, ["–"] * 3), new.get(index, ["–"] * 3)
        if was != now:
            cells = (a if a == b else f"{a} → {b}" for a, b in zip(was, now, strict=True))
            rows.append([numbered(index), *cells])
    header = ["", "rank", "total", "fate"]
    moves = Section(
        "What moved", rows[:_MOST_ROWS], header=header, right=[0], lines=_more(len(rows))
    )
    return [moves] if rows else []


def _calls(calls: Mapping[str, tuple[int, int]]) -> list[Section]:
    rows = [[name, f"{old:,} → {new:,}"] for name, (old, new) in calls.items() if old != new]
    return [Section("Calls", rows, right=[1])] if rows else []


def _more(count: int) -> list[str]:
    return [f"… and {count - _MOST_ROWS:,} more; --json lists them"] * (count > _MOST_ROWS)
