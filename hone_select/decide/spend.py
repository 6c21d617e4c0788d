"""Which of two generations was the cheaper."""

import math

from hone_select.model.evidence import Call


def spend_order(generation: Call) -> tuple[float, float, float, float]:
    """By money, tokens, declared cost, then seconds. Unknown spend is never the least."""
    usd = math.inf if generation.usd is None else generation.usd
    tokens = math.inf if generation.tokens is None else generation.tokens
    return usd, tokens, generation.cost, generation.seconds
