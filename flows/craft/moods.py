"""The moods a song can have, and what each means for its words, music and colours."""

from typing import NamedTuple


class Mood(NamedTuple):
    cues: str  # words in a topic that suggest it
    hue_degrees: float
    saturation: float
    scale: tuple[int, ...]  # semitones above the root
    syllable_seconds: float


_MAJOR, _MINOR = (0, 2, 4, 7, 9, 12), (0, 3, 5, 7, 10, 12)

MOODS = {
    "wistful": Mood("night rain winter autumn lost old ghost goodbye", 225, 0.45, _MINOR, 0.20),
    "hopeful": Mood("morning dawn spring summer sun new garden", 35, 0.80, _MAJOR, 0.16),
    "restless": Mood("city road highway storm fire neon running", 345, 0.75, _MINOR, 0.13),
    "calm": Mood("sea ocean river snow sleep forest lake", 175, 0.40, _MAJOR, 0.22),
}
