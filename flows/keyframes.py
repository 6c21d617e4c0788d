"""Choose a picture. A floor keeps one good score from making up for a bad one.

    hone-select run flows/keyframes.py:keyframes --task "night trains"

Optional task fields: `mood`, `palette` (a list of "#rrggbb").
"""

from pathlib import Path

from flows.craft import pictures
from flows.craft.briefs import Brief, with_palette
from flows.craft.landscapes import paint_landscape
from hone_select import Candidate, Selector, Stage, Variation, generator, scorer


@generator(version="1")
def painter(task: Brief, variation: Variation) -> Path:
    path = variation.workdir / "keyframe.png"
    return paint_landscape(task["palette"], path, seed=variation.seed, **variation.params)


@scorer(version="1", scale=(0, 0.5))
def contrast(candidate: Candidate) -> float:
    return pictures.contrast(candidate.data)


@scorer(version="1")
def palette_match(candidate: Candidate, task: Brief) -> float:
    return pictures.palette_match(candidate.data, task["palette"])


keyframes = Selector(
    "keyframes",
    before=[with_palette],
    generate=painter,
    n=6,
    vary={"haze": [0.0, 0.15, 0.5]},
    stages=[Stage([contrast, palette_match])],
    floor={"palette_match": 0.5},
)
