"""Measurements of a lyric. Each accepts any text, and gives 0 when there is nothing to sing."""

import re
from statistics import fmean, median

from flows.craft.pronounce import SMALL_WORDS, line_stresses, rhymes, syllables, words

_PART = r"(?:verse|chorus|pre-chorus|bridge|hook|refrain|intro|outro)(?: \d+)?"
_NOT_SUNG = re.compile(rf"\[.*\]|#+ .*|```.*|title:.*|\(?{_PART}\)?:?", re.IGNORECASE)

# Iambs and trochees, then the three ways to stress every third syllable.
_FEET = ("01", "10", "001", "010", "100")


def sung_lines(text: str) -> list[str]:
    """The lines that hold words, less the headings and labels that models add."""
    lines = (line.strip().strip("*_").strip() for line in text.splitlines())
    return [line for line in lines if words(line) and not _NOT_SUNG.fullmatch(line)]


def holds(text: str, phrase: str) -> bool:
    """Whether the phrase is sung word for word, whatever the case, punctuation and line breaks."""
    wanted = " ".join(words(phrase))
    sung = " ".join(words("\n".join(sung_lines(text))))
    return bool(wanted) and f" {wanted} " in f" {sung} "


def rhyme(text: str) -> float:
    """The share of lines whose last word rhymes with that of a line at most two away."""
    ends = [words(line)[-1] for line in sung_lines(text)]
    rhymed = [
        any(rhymes(end, other) for other in ends[max(0, i - 2) : i + 3])
        for i, end in enumerate(ends)
    ]
    return fmean(rhymed) if rhymed else 0.0


def metre(text: str) -> float:
    """How regular the stresses are within lines, times how even the lines are in length; 0..1."""
    lines = [line_stresses(line) for line in sung_lines(text)]
    if not lines:
        return 0.0
    usual = median(len(line) for line in lines)
    return fmean(
        _regularity(line) * min(len(line), usual) / max(len(line), usual) for line in lines
    )


def variety(text: str) -> float:
    """Distinct words as a share of all words, leaving out the small ones."""
    found = [word for line in sung_lines(text) for word in words(line) if word not in SMALL_WORDS]
    return len(set(found)) / len(found) if found else 0.0


def singability(line: str) -> float:
    """How steady one line's stresses are, less a tenth for each syllable away from eight; 0..1."""
    if not words(line):
        return 0.0
    return _regularity(line_stresses(line)) * max(0.0, 1 - abs(syllables(line) - 8) / 10)


def _regularity(line: list[bool | None]) -> float:
    fit = max(
        fmean(stress in (None, foot[i % len(foot)] == "1") for i, stress in enumerate(line))
        for foot in _FEET
    )
    # Any line fits either iambs or trochees at least half the time, so a half is worth nothing.
    return 2 * fit - 1
