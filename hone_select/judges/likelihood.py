"""A score weighted by how likely the model found each digit in its place."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from hone_select.judges.exchange import Token

_SCORE = re.compile(r"(?:score[\s\"':=*]{1,12}|\A\s*)(\d)(?![.,]?\d)", re.IGNORECASE)
_DIGIT = re.compile(r"[\s\":]*([0-9])[\s\",}]*")
# With less of the probability on the scale, the digits say little about what the model meant.
_LEAST_MASS = 0.5


def weighted_score(
    tokens: Sequence[Token], stated: float, scale: tuple[float, float]
) -> tuple[float, float] | None:
    """The expected score and the probability of the stated one; None if they cannot be told."""
    found = list(_SCORE.finditer("".join(token.text for token in tokens)))
    if not found or int(found[-1][1]) != stated:
        return None
    ends = accumulate(len(token.text) for token in tokens)
    token = next(t for t, end in zip(tokens, ends, strict=True) if end > found[-1].start(1))
    chances: dict[float, float] = defaultdict(float)
    for text, logprob in token.alternatives.items():
        if (digit := _DIGIT.fullmatch(text)) and min(scale) <= int(digit[1]) <= max(scale):
            chances[int(digit[1])] += math.exp(logprob)
    mass = sum(chances.values())
    if not mass >= _LEAST_MASS:
        return None
    expected = sum(score * chance for score, chance in chances.items()) / mass
    return round(expected, 6), round(chances[stated] / mass, 6)
