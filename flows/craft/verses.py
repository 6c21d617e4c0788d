"""Verses from templates: each line is an opening for the mood, then a close for the rhyme."""

import random

from flows.craft.pronounce import rhymes, words

# Openings and closes are two iambs each, so any pair makes a regular line.
_OPENINGS = {
    "wistful": (
        "I hear you call",
        "The echoes fade",
        "We lost our way",
        "A stranger waits",
        "I wrote your name",
        "The years go by",
        "Your letters drift",
        "I watch for you",
    ),
    "hopeful": (
        "We start again",
        "The swallows rise",
        "I hear you laugh",
        "A promise grows",
        "We raise a song",
        "The windows shine",
        "You take my hand",
        "The bells ring out",
    ),
    "restless": (
        "The engines roar",
        "I chase a spark",
        "We run and run",
        "The sirens wail",
        "I pace the floor",
        "The wires hum",
        "A fever builds",
        "We race the clock",
    ),
    "calm": (
        "The water sleeps",
        "We breathe as one",
        "A lantern sways",
        "I close my eyes",
        "The willows lean",
        "You hum a tune",
        "A heron glides",
        "We rest a while",
    ),
}
_CLOSES = (
    ("across the night", "in amber light", "just out of sight"),
    ("beneath the rain", "along the lane", "across the plain"),
    ("at break of day", "a world away", "beside the bay"),
    ("on streets of stone", "in lands unknown", "where weeds have grown"),
    ("in falling snow", "when lamps are low", "where rivers flow"),
    ("in borrowed time", "as steeples chime", "as shadows climb"),
    ("along the shore", "outside the door", "and then no more"),
    ("above the town", "as dusk comes down", "as leaves turn brown"),
)
_FILLERS = ("And suddenly", "Maybe", "Even now", "Somewhere, somehow,")


def template_verse(hook: str, mood: str, *, seed: int, looseness: float = 0.3) -> str:
    """Four, six or eight lines in couplets, the last line being the hook.

    `looseness` (0..1) is the chance of each slip: a couplet that misses its rhyme, a line padded
    out of its metre, a verse that leaves out the hook.
    """
    rng = random.Random(seed)
    count = rng.choice((4, 6, 8))
    hook_end = "".join(words(hook)[-1:])
    families = [[close for close in family if words(close)[-1] != hook_end] for family in _CLOSES]
    rng.shuffle(families)
    # The last couplet takes the family that rhymes with the hook, when one does.
    families.sort(key=lambda family: rhymes(words(family[0])[-1], hook_end))
    spares, used = families[: -count // 2], families[-count // 2 :]

    closes: list[str] = []
    for family, spare in zip(used, spares, strict=False):
        first, second = rng.sample(family, 2)
        closes += [rng.choice(spare) if rng.random() < looseness else first, second]

    lines = []
    for opening, close in zip(rng.sample(_OPENINGS[mood], count), closes, strict=True):
        if rng.random() < looseness:
            start = opening if opening.startswith("I ") else opening.lower()
            opening = f"{rng.choice(_FILLERS)} {start}"
        lines.append(f"{opening} {close}")
    if rng.random() >= looseness:
        lines[-1] = hook
    return "\n".join(lines)
