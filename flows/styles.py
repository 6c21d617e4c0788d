"""Choose a palette by knockout, for when comparing two is easier than scoring one.

    hone-select run flows/styles.py:styles --task "night trains"

Optional task field: `mood`.
"""

from flows.craft import palettes
from flows.craft.briefs import Brief, with_mood
from hone_select import Candidate, Selector, Stage, Variation, Verdict


def colour_wheel(task: Brief, variation: Variation) -> list[str]:
    return palettes.wheel_palette(task["mood"], seed=variation.seed, **variation.params)


def legible(candidate: Candidate) -> Verdict:
    ratio = palettes.contrast_ratio(candidate.data)
    return Verdict(ratio >= 4.5, reason=f"contrast is {ratio:.2f}:1; captions need 4.5:1")


def harmony(candidate: Candidate) -> float:
    return palettes.harmony(candidate.data)


def nearer_the_mood(first: Candidate, second: Candidate, task: Brief) -> str:
    a, b = (palettes.degrees_from_mood(side.data, task["mood"]) for side in (first, second))
    return "tie" if abs(a - b) < 5 else "first" if a < b else "second"


styles = Selector(
    "styles",
    before=[with_mood],
    generate=colour_wheel,
    n=9,
    vary={"scheme": list(palettes.SCHEMES)},
    gates=[legible],
    stages=[Stage([harmony], keep_top=4)],  # the scores only seed the bracket
    policy="pairwise_tournament",
    pairwise=nearer_the_mood,
)
