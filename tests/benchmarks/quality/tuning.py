"""`tune` on four fifths of a set, then its selector on the other fifth, five times over."""

import tempfile

import numpy as np

from hone_select.analysis import label, tune
from tests.benchmarks.quality.recordings import Recording, mean, opaque
from tests.benchmarks.timing import row

FOLDS = 5
SETS = ["code", "stories", "image_edits", "text_to_image"]


def tuned(recording, cheap, tasks, *, labelled):
    selector = recording.selector(cheap)
    with tempfile.TemporaryDirectory() as store:
        for task in tasks:
            run = selector.run(task["id"], candidates=task["names"], store=store, orchestrate=False)
            if labelled:
                label(run.run_id, {e.id: recording.truth(e.data) for e in run.ranking}, store=store)
        return tune(selector, store=store)


def interval(gains, judges_gains, groups):
    """95%, by resampling whole groups."""
    group = np.unique(groups, return_inverse=True)[1]
    sums = np.array([np.bincount(group, gains), np.bincount(group, judges_gains)])
    picks = np.random.default_rng(0).integers(sums.shape[1], size=(2000, sums.shape[1]))
    ours, theirs = sums[:, picks].sum(axis=2)
    return "{:.0%}-{:.0%}".format(*np.quantile(ours / theirs, [0.025, 0.975]))


def held_out(recording, cheap, *, labelled):
    groups = sorted({task["group"] for task in recording.tasks}, key=opaque)
    tested, qualities, calls, keeps = [], [], 0, []
    for fold in range(FOLDS):
        own = set(groups[fold::FOLDS])
        training = [task for task in recording.tasks if task["group"] not in own]
        tuning = tuned(recording, cheap, training, labelled=labelled)
        tasks = [task for task in recording.tasks if task["group"] in own]
        quality, calls_a_run = recording.measure(tuning.selector, tasks)
        tested, qualities, calls = (
            tested + tasks,
            qualities + quality,
            calls + calls_a_run * len(tasks),
        )
        keeps.append(str(tuning.keep_top[0] or "-"))
    judged, all_calls = recording.measure(recording.selector(), tested)
    gains, judges = np.array([qualities, judged]) - [*map(recording.random_pick, tested)]
    return (
        ",".join(keeps),
        f"{mean(gains) / mean(judges):.0%}",
        interval(gains, judges, [task["group"] for task in tested]),
        f"{all_calls * len(tested) / calls:.1f}x",
    )


def main():
    row("", "keep_top", "judge's gain", "95% interval", "fewer calls")
    for name in SETS:
        recording = Recording(name)
        choices = {f"all {len(recording.cheap)} cheap scorers": recording.cheap}
        if single := {"code": "consensus", "image_edits": "lpips", "text_to_image": "clip"}.get(
            name
        ):
            choices[single] = [single]
        for title, cheap in choices.items():
            for labelled in (True, False):
                figures = held_out(recording, cheap, labelled=labelled)
                row(f"{name}: {title}, {'labels' if labelled else 'no labels'}", *figures)
