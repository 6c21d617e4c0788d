"""Pairwise matches: what two answers amount to, and who meets whom."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations

from hone_select.model.decision import Match

Play = Callable[[Sequence[tuple[int, int]]], list[Match]]
"""Plays pairs of candidate indexes, the higher ranked first."""


def match_of(a: int, b: int, a_first: str | None, b_first: str | None) -> Match:
    """A match counts only if the answers in both orders agree. None is a failed answer."""
    if a_first is None or b_first is None:
        return Match(a=a, b=b, outcome="error")
    if a_first == b_first:
        return Match(a=a, b=b, outcome="drawn" if a_first == "tie" else "position")
    if "tie" in (a_first, b_first):
        return Match(a=a, b=b, outcome="disagreed")
    return Match(a=a, b=b, outcome="won", winner=a if a_first == "first" else b)


def challenge(ranked: Sequence[int], play: Play) -> tuple[list[int], list[Match]]:
    """The leader stays unless beaten; if beaten, most wins in the round robin, then rank."""
    leader, *challengers = ranked
    matches = play([(leader, challenger) for challenger in challengers])
    if all(match.winner in (None, leader) for match in matches):
        return list(ranked), matches
    matches += play(list(combinations(challengers, 2)))
    wins = Counter(match.winner for match in matches)
    return sorted(ranked, key=lambda index: -wins[index]), matches


def knockout(ranked: Sequence[int], play: Play) -> tuple[list[int], list[Match]]:
    """Seeded by rank, with byes for the top seeds. The higher seed advances unless beaten."""
    seed_of = {index: seed for seed, index in enumerate(ranked)}
    slots = list(ranked)
    matches: list[Match] = []
    beaten: list[int] = []
    while len(slots) > 1:
        half = 1 << (len(slots) - 1).bit_length() - 1
        places = range(2 * half - len(slots), half)
        pairs = [
            sorted((slots[p], slots[2 * half - 1 - p]), key=seed_of.__getitem__) for p in places
        ]
        played = play([(a, b) for a, b in pairs])
        losers = []
        for place, match in zip(places, played, strict=True):
            slots[place] = match.a if match.winner is None else match.winner
            losers.append(match.b if slots[place] == match.a else match.a)
        del slots[half:]
        matches += played
        beaten = sorted(losers, key=seed_of.__getitem__) + beaten
    return slots + beaten, matches


def not_beaten_by(winner: int, matches: Sequence[Match]) -> list[int]:
    """The winner's opponents that drew, were left unsettled, or beat it in a cycle."""
    own = (match for match in matches if winner in (match.a, match.b))
    return [match.b if match.a == winner else match.a for match in own if match.winner != winner]
