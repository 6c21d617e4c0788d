"""Choose a verse: gates, a two-stage cascade within a budget, and a judge for close finishes.

    hone-select run flows/lyrics.py:lyrics --task "night trains"

Optional task fields: `mood`, `hook`.
"""

from flows.craft import prosody
from flows.craft.briefs import Brief, with_hook
from flows.craft.verses import template_verse
from flows.model import named_model
from hone_select import (
    Budget,
    Candidate,
    Selector,
    Stage,
    Variation,
    Verdict,
    generator,
    pairwise,
    scorer,
)
from hone_select.judges import PairJudge, PromptGenerator, ScoreJudge


# A version caches calls across runs. Bump it when code that the function calls changes.
@generator(version="1", cost=1)
def from_templates(task: Brief, variation: Variation) -> str:
    return template_verse(task["hook"], task["mood"], seed=variation.seed, **variation.params)


def has_hook(candidate: Candidate, task: Brief) -> bool:
    return prosody.holds(candidate.data, task["hook"])


def verse_length(candidate: Candidate) -> Verdict:
    count = len(prosody.sung_lines(candidate.data))
    return Verdict(4 <= count <= 8, reason=f"{count} lines; a verse has 4 to 8")


@scorer(version="1", cost=1)
def rhyme(candidate: Candidate) -> float:
    return prosody.rhyme(candidate.data)


# Costs are in any unit you like. The dearer scorer goes in the later stage, where few are left.
@scorer(version="1", cost=5)
def metre(candidate: Candidate) -> float:
    return prosody.metre(candidate.data)


@pairwise(version="1", cost=2)
def fresher_words(first: Candidate, second: Candidate) -> str:
    lead = prosody.variety(first.data) - prosody.variety(second.data)
    return "tie" if lead == 0 else "first" if lead > 0 else "second"


lyrics = Selector(
    "lyrics",
    before=[with_hook],
    generate=from_templates,
    n=12,
    vary={"looseness": [0.15, 0.3, 0.5]},
    gates=[has_hook, verse_length],
    stages=[Stage([rhyme], keep_top=4), Stage([metre])],
    weights={"metre": 2},
    pairwise=fresher_words,
    tie_margin=0.05,
    budget=Budget(cost=100, seconds=120),
)

if client := named_model():
    prompt = (
        "Write one {{ mood }} verse of a song about {{ topic }}: four short rhyming lines and "
        "nothing else. The first line must be exactly:\n{{ hook }}"
    )
    rubric = "Concrete images that belong to the topic, in natural English, without clichés."
    critic = ScoreJudge("critic", client=client, rubric=rubric, scale=(1, 5), weighted=True)
    lyrics = lyrics.replace(
        generate=PromptGenerator("writer", client=client, prompt=prompt),
        vary={"temperature": [0.7, 1.0]},
        stages=[Stage([rhyme, metre], keep_top=3), Stage([critic])],
        pairwise=PairJudge("editor", client=client, rubric=rubric),
        fallback="best_rejected",
        budget=Budget(seconds=900),
    )
