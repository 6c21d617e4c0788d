"""Choose a title, hook and mood. The simplest shape: one gate, weighted scorers, best total wins.

hone-select run flows/ideas.py:ideas --task "night trains"
"""

from flows.craft import prosody
from flows.craft.briefs import Brief, with_topic
from flows.craft.ideas import Idea, relevance, template_idea
from flows.craft.pronounce import syllables
from flows.model import named_model
from hone_select import Candidate, Selector, Stage, Variation, Verdict
from hone_select.judges import PromptGenerator, ScoreJudge


def from_templates(task: Brief, variation: Variation) -> Idea:
    return template_idea(task["topic"], seed=variation.seed)


def short_hook(candidate: Candidate) -> Verdict:
    count = syllables(candidate.data["hook"])
    return Verdict(count <= 14, reason=f"{count} syllables; one breath holds 14")


def hook_on_topic(candidate: Candidate, task: Brief) -> float:
    return relevance(candidate.data["hook"], task["topic"])


def title_on_topic(candidate: Candidate, task: Brief) -> float:
    return relevance(candidate.data["title"], task["topic"])


def singability(candidate: Candidate) -> float:
    return prosody.singability(candidate.data["hook"])


ideas = Selector(
    "ideas",
    before=[with_topic],
    generate=from_templates,
    n=8,
    gates=[short_hook],
    stages=[Stage([hook_on_topic, title_on_topic, singability])],
    weights={"hook_on_topic": 2, "singability": 2},
    policy="argmax",
    # A long-winded topic can make every hook too long, and a long hook beats no song.
    fallback="best_rejected",
)

if client := named_model():
    prompt = "Invent a title, a one-line hook and a mood for a song about {{ topic }}."
    rubric = "A hook that people would sing along to, and a title that makes them curious."
    appeal = ScoreJudge("appeal", client=client, rubric=rubric, scale=(1, 5))
    ideas = ideas.replace(
        generate=PromptGenerator("writer", client=client, prompt=prompt, schema=Idea),
        stages=[Stage(ideas.stages[0].scorers, keep_top=3), Stage([appeal])],
    )
