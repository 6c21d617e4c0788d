"""`replay`, `label`, `audit` and `tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hone_select.cli.output import (
    RUN_HELP,
    HtmlOption,
    JsonOption,
    StoreOption,
    TargetArgument,
    print_json,
    print_sheet,
    save_page,
    selector_of,
)
from hone_select.errors import ConfigError
from hone_select.model.wording import counted

if TYPE_CHECKING:
    from hone_select.report.sheet import Sheet

app = typer.Typer()
OptionalRun = Annotated[str | None, typer.Argument(metavar="RUN", help=RUN_HELP)]
_NOTHING = ("all", "none", "")


def _text(metavar: str, help_text: str) -> Any:
    return typer.Option(metavar=metavar, help=help_text)


@app.command()
def replay(
    run: OptionalRun = None,
    selector: Annotated[str | None, _text("NAME", "Replay all of its runs.")] = None,
    weight: Annotated[list[str] | None, _text("SCORER=N", "May be repeated.")] = None,
    keep_top: Annotated[str | None, _text("N,...", "For each cut; 'all' removes it.")] = None,
    keep_margin: Annotated[str | None, _text("N,...", "For each cut, or 'none'.")] = None,
    floor: Annotated[
        list[str] | None, _text("[SCORER=]N", "On 0..1, or 'none'. May be repeated.")
    ] = None,
    missing: Annotated[str | None, _text("RULE", "renormalize, reject or zero.")] = None,
    tie_margin: Annotated[float | None, _text("N", "What counts as a near-tie.")] = None,
    min_confidence: Annotated[float | None, _text("N", "Under it, a score is in doubt.")] = None,
    policy: Annotated[str | None, _text("POLICY", "How the winner is picked.")] = None,
    threshold: Annotated[float | None, _text("N", "For first_above.")] = None,
    fallback: Annotated[str | None, _text("RULE", "none, best_rejected or first_valid.")] = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Decide again under other settings, from the record alone.

    Exits 1 if the new path of a single run needs answers that were never taken.
    """
    from hone_select.analysis import replaying
    from hone_select.analysis.sheets.replay import replay_sheet, replays_sheet
    from hone_select.report.explanation import explanation_of

    if (run is None) == (selector is None):
        raise ConfigError("name one run, or all of a selector's with --selector NAME")
    plain = {"missing": missing, "tie_margin": tie_margin, "min_confidence": min_confidence}
    plain |= {"policy": policy, "threshold": threshold, "fallback": fallback}
    changes: dict[str, Any] = {name: value for name, value in plain.items() if value is not None}
    if weight:
        changes["weights"] = _by_name("--weight", weight)
    if floor:
        is_general = len(floor) == 1 and "=" not in floor[0]
        changes["floor"] = (
            _number("--floor", floor[0]) if is_general else _by_name("--floor", floor)
        )
    for name, text in (("keep_top", keep_top), ("keep_margin", keep_margin)):
        if text is not None:
            values = [_number(f"--{name.replace('_', '-')}", part) for part in text.split(",")]
            changes[name] = values[0] if len(values) == 1 else values
    if selector is not None:
        replays = replaying.replay_all(selector, store=store, **changes)
        _report(replays.model_dump(), replays_sheet(replays), as_json)
        return
    again = replaying.replay(str(run), store=store, **changes)
    decisions = {"before": again.before, "after": again.after}
    views = {
        k: r and explanation_of(r).model_dump(mode="json") for k, r in decisions.items() if as_json
    }
    needs = [
        need.model_dump() | {"on": [[index + 1 for index in on] for on in need.on]}
        for need in again.needs
    ]
    _report({"changed": again.changed, "needs": needs, **views}, replay_sheet(again), as_json)
    if again.after is None:
        raise typer.Exit(1)


def _number(option: str, text: str) -> float | None:
    if (text := text.strip().lower()) in _NOTHING:
        return None
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise ConfigError(f"{option} {text}: make it a number") from None


def _by_name(option: str, pairs: list[str], form: str = "SCORER=NUMBER") -> dict[str, float | None]:
    values = {}
    for pair in pairs:
        name, _, number = pair.rpartition("=")
        if not name or not number or name in values:
            raise ConfigError(f"{option} {pair}: write {form}, once for each")
        values[name] = _number(option, number)
    return values


@app.command()
def label(
    run: OptionalRun = None,
    labels: Annotated[
        list[str] | None,
        typer.Argument(metavar="CANDIDATE[=RATING]...", help="A number or id as `explain` shows."),
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", metavar="FILE", help="Rows of run, candidate, rating.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Forget the run's labels.")] = False,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Record the candidate that you would keep, or rate several; higher is better."""
    from hone_select.analysis import labelling
    from hone_select.store.runs import find_run

    if [file is not None, clear, bool(labels)].count(True) != 1 or (file is None) == (run is None):
        raise ConfigError(
            "write `label RUN 3`, `label RUN 3=5 7=2`, `label RUN --clear` or `label --file FILE`"
        )
    stored: dict[str, dict[str, float]]
    if file is not None:
        stored = labelling.label_from_file(file, store=store)
    else:
        run_id = find_run(str(run), store).id
        if not labels:
            removed = labelling.clear_labels(run_id, store=store)
            _tell({"removed": removed}, f"Removed {counted(removed, 'label')}.", as_json)
            return
        is_pick = len(labels) == 1 and "=" not in labels[0]
        given: Any = labels[0] if is_pick else _by_name("label", labels, "CANDIDATE=RATING")
        stored = {run_id: labelling.label(run_id, given, store=store)}
        if is_pick:
            _tell(stored, f"Labelled {given} as the one to keep of run {run_id[:12]}.", as_json)
            return
    count = counted(sum(map(len, stored.values())), "candidate")
    _tell(stored, f"Labelled {count} of {counted(len(stored), 'run')}.", as_json)


def _tell(facts: dict[str, Any], line: str, as_json: bool) -> None:
    if as_json:
        print_json(facts)
    else:
        print(line)


@app.command()
def audit(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The selector's name.")],
    html: HtmlOption = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Measure a selector's gates, scorers, judge, cuts and generators over its stored runs."""
    from hone_select.analysis import auditing
    from hone_select.analysis.sheets.audit import audit_sheet

    found = auditing.audit(name, store=store)
    verdict = {"too_few_runs": found.too_few_runs, "findings": found.findings}
    _report(verdict | found.model_dump(), audit_sheet(found), as_json, html)


@app.command()
def tune(
    target: TargetArgument,
    quality: Annotated[float, _text("N", "The share of the judge's gain to keep.")] = 0.95,
    html: HtmlOption = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Recommend the cheapest cuts and weights that keep the quality of judging everyone."""
    from hone_select.analysis import tuning
    from hone_select.analysis.sheets.tuning import tuning_sheet

    found = tuning.tune(selector_of(target), store=store, quality=quality)
    _report(found.model_dump(), tuning_sheet(found, Path(target).suffix.lower()), as_json, html)


def _report(facts: dict[str, Any], sheet: "Sheet", as_json: bool, html: Path | None = None) -> None:
    if html is not None:
        from hone_select.report.html import sheet_page

        save_page(html, sheet_page(sheet))
    if as_json:
        print_json(facts)
    elif html is None:
        print_sheet(sheet)
