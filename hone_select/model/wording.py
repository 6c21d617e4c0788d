"""The few phrases that decisions and reports must say alike."""

import re
from collections.abc import Iterable

OFF_SCALE = "outside its scale"
"""In the error of every score that is."""
# Control characters, and the marks that reverse the direction of the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text that cannot drive a terminal: an escape is shown as \\x1b."""
    text = text.replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def numbered(index: int) -> str:
    """People count candidates from 1."""
    return f"#{index + 1}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def clipped(text: str, width: int) -> str:
    """On one line of at most `width` characters."""
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width and len(text) <= width * 8 else line[: width - 1] + "…"


def apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers with enough decimals to tell them apart, where they differ."""
    for decimals in range(2, 13):
        texts = f"{first:.{decimals}f}", f"{second:.{decimals}f}"
        if first == second or texts[0] != texts[1]:
            return texts
    return repr(first), repr(second)
