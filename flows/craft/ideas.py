"""Song ideas from templates, and how well one keeps to its topic."""

import random
import re
import string
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from flows.craft.moods import MOODS
from flows.craft.pronounce import SMALL_WORDS, words


class Idea(TypedDict):
    title: str
    hook: str
    mood: Annotated[str, Field(pattern=f"^({'|'.join(MOODS)})$")]


_TITLES = ("{}", "{} Again", "Letters to {}", "After {}", "Long Way Round", "What Remains")
_HOOKS = (
    "I dream of {} every night",
    "Sing of {} one more time",
    "It's {} all the way",
    "Give me {} and the rain",
    "With {} I am not alone",
    "There's {} everywhere I go",
    "Nobody ever told me about {} until today",
    "Leave a window full of light",
)


def subject(topic: str) -> str:
    """The topic's opening phrase, short enough to sing: four words at most."""
    phrase = re.sub(r"^\s*(an? )?(\w+ )?song about ", "", topic, flags=re.IGNORECASE)
    kept = [word.strip(string.punctuation) for word in phrase.split() if words(word)][:4]
    while len(kept) > 1 and kept[-1].lower() in SMALL_WORDS:
        kept.pop()
    return " ".join(kept) or "you"


def mood_of(topic: str) -> str | None:
    """The mood that the topic's words suggest most, if they suggest any."""
    found = _stems(topic)
    cues = {name: len(found & _stems(mood.cues)) for name, mood in MOODS.items()}
    best = max(cues, key=cues.__getitem__)
    return best if cues[best] else None


def template_idea(topic: str, *, seed: int) -> Idea:
    """Fill a title and a hook with the topic. Some templates wander off it, and some run long."""
    rng = random.Random(seed)
    about = subject(topic)
    return Idea(
        title=rng.choice(_TITLES).format(string.capwords(about)),
        hook=rng.choice(_HOOKS).format(about),
        mood=mood_of(topic) or rng.choice(list(MOODS)),
    )


def relevance(text: str, topic: str) -> float:
    """The share of the topic's words that the text uses, ignoring small words and plurals."""
    # A topic such as "you and me" has only small words.
    wanted = _stems(topic) - _stems(" ".join(SMALL_WORDS)) or _stems(topic)
    return len(wanted & _stems(text)) / len(wanted) if wanted else 0.0


def _stems(text: str) -> set[str]:
    return {word.removesuffix("'s").removesuffix("s") for word in words(text)}
