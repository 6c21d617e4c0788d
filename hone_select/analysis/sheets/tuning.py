"""What `tune` prints."""

import json

from hone_select.analysis.sheets.cells import estimate_cells, left_out_lines, share_of
from hone_select.analysis.simulation import Keeps
from hone_select.analysis.tuning import Tuning
from hone_select.analysis.yardstick import FOLDS
from hone_select.model.wording import counted, listed
from hone_select.report.sheet import Plot, Section, Share, Sheet


def tuning_sheet(tuning: Tuning, suffix: str = ".py") -> Sheet:
    """The settings are written for a file with this suffix."""
    verdict = f"keep {_keeps(tuning.keep_top)}" if tuning.verdict == "cut" else tuning.verdict
    tasks = f"{counted(tuning.tasks, 'task')}, {tuning.labelled_tasks:,} labelled"
    if tuning.verdict == "too few runs":
        command = "hone-select batch TARGET TASKS --out results.jsonl --no-cuts"
        sections = [Section("Make some", code=command)]
    else:
        sections = [*([_curve(tuning)] if tuning.curve else []), _settings(tuning, suffix)]
    return Sheet(
        f"{verdict}: {tuning.reason}",
        [f"tuning of {tuning.name}", counted(tuning.runs, "fully scored run"), tasks],
        sections,
        warnings=[*tuning.cautions, *left_out_lines(tuning.left_out)],
    )


def _keeps(keeps: Keeps) -> str:
    return ", ".join(str(keep or "all") for keep in keeps) or "all"


def _curve(tuning: Tuning) -> Section:
    has_labels = any(point.on_labels for point in tuning.curve)
    has_cost = tuning.cost_unit != "calls"
    rows: list[list[str | Share]] = [
        [
            "→ " * (point is tuning.chosen) + _keeps(point.keep_top),
            f"{point.judge_calls:.1f}",
            *[f"{point.cost:.3g}"] * has_cost,
            *estimate_cells(point.quality),
            *[estimate_cells(point.on_labels)[1]] * has_labels,
        ]
        for point in tuning.curve
    ]
    header = ["keep", "judged", *[tuning.cost_unit] * has_cost, "quality", "", "95% interval"]
    header += ["by labels"] * has_labels
    points = [(point.cost, share_of(point.quality)) for point in tuning.curve]
    marked = tuning.chosen.cost if tuning.chosen else None
    return Section(
        "Quality against cost",
        rows,
        header=header,
        right=[
            place for place, title in enumerate(header) if title not in ("quality", "95% interval")
        ],
        note=f"for one run, cross-validated in {FOLDS} folds",
        lines=["Quality is the gain over a random pick, as a share of judging everyone's."],
        plot=Plot(f"{tuning.cost_unit} a run", "quality", points, marked, tuning.quality),
    )


def _as_config(tuning: Tuning, equals: str) -> list[str]:
    weights = (f"{json.dumps(name)}{equals}{weight:g}" for name, weight in tuning.weights.items())
    lines = [f"weights{equals}{{ {', '.join(weights)} }}"]
    for names, keep in zip(tuning.stages, tuning.keep_top, strict=False):
        lines += [f"# In the stage of {listed(names)}{':' if keep else ', no keep_top.'}"]
        lines += [f"keep_top{equals}{keep}"] * bool(keep)
    return lines


def _as_python(tuning: Tuning) -> list[str]:
    stages = [
        f"    Stage([{', '.join(names)}]{f', keep_top={keep}' if keep else ''}),"
        for names, keep in zip(tuning.stages, [*tuning.keep_top, None], strict=True)
    ]
    weights = [f"    {json.dumps(name)}: {weight:g}," for name, weight in tuning.weights.items()]
    return ["stages=[", *stages, "],", "weights={", *weights, "},"]


def _settings(tuning: Tuning, suffix: str) -> Section:
    equals = {".toml": " = ", ".yaml": ": ", ".yml": ": "}.get(suffix)
    own = listed(f"{name} {weight:g}" for name, weight in tuning.own_weights.items())
    is_own = tuning.weights == tuning.own_weights
    return Section(
        "Settings to paste",
        code="\n".join(_as_config(tuning, equals) if equals else _as_python(tuning)),
        lines=[
            "The weights are yours: fitted ones did no better." if is_own else f"Yours were {own}."
        ],
    )
