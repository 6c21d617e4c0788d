"""Collect every verdict that a reply states, and accept one only if the judge's own agree."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from .objects import Object, UnreadableReply, find_objects

T = TypeVar("T")


@dataclass(frozen=True)
class Reading(Generic[T]):
    """A judge's verdict, with its reason field or else its prose; None if it gave neither."""

    value: T
    reason: str | None


class Weight(IntEnum):
    HINT = 0  # Perhaps about one criterion: never a verdict, but it can contradict prose.
    MENTION = 1  # Perhaps someone else's: never a verdict, but it can contradict any.
    PROSE = 2
    STATED = 3
    FINAL = 4  # Supersedes what came before it.


class Claim(NamedTuple):
    start: int
    weight: Weight
    raw: str
    words: str
    reason: str | None


# Each pattern captures the verdict as `v`. Repeats are bounded, which keeps matching linear.
Patterns = Sequence[tuple[Weight, str]]
FINAL = r"(?:final|overall)"
REVISED = r"(?:revised|adjusted|corrected)"
_MAX_CLAIMS = 200  # Each is searched for in the candidates, so there must be a limit.
_TAG = r"(?:think|thinking|thought|reasoning)"
_NOT_MINE = re.compile(
    r"\b(?:says|said|claims|contains|includes|writes|states|reads|asks|demands|itself|its own"
    r"|(?:ends|closes|opens|begins|starts) with)(?: (?!I\b|so\b|and\b)\w+){0,4}[:\s]*\Z",
    re.I,
)
_HEDGE = re.compile(
    r"\b(?:not|no|never|neither|nor|cannot|if|unless|whether|could|might|may|would have|otherwise"
    r"|example|initial\w*|previous\w*|max\w*|min(?:imum)?|highest|lowest|possible|passing"
    r"|short of|far from|author|would (?:get|earn|receive|deserve)"
    r"|confidence|(?:it|this|that) would(?! be)|to (?:get|earn|receive|reach|achieve))\b"
    r"|n't|\be\.g",
    re.I,
)
_UNREAL = re.compile(r"(?:[\w ']{0,30}| \(\w+\)) (?:if|unless|means|indicates|requires)\b")
_REFUSAL = r"(?i)(?:cannot|can't|unable to|won't) (?:rate|score|evaluate|judge|assess|decide)\b"


def read(
    reply: str,
    quoted: Sequence[str],
    key: str,
    patterns: Patterns,
    convert: Callable[[str], T],
    check_prose: Callable[[str], None] = lambda prose: None,
) -> Reading[T]:
    """Read the JSON field `key` and the prose `patterns`; `convert` checks each raw verdict."""
    text = _answer(reply, quoted)
    claims = list(islice(_claims(text, key, patterns, check_prose), _MAX_CLAIMS + 1))
    if len(claims) > _MAX_CLAIMS:
        raise UnreadableReply("too many verdicts")
    # Before echoes are dropped, or a candidate could delete the conclusion to expose a draft.
    start = min((c.start for c in claims if c.weight is Weight.FINAL), default=0)
    claims = [c for c in claims if c.start >= start]
    if any(c.weight >= Weight.STATED for c in claims):
        claims = [c for c in claims if c.weight > Weight.HINT]
    if not any(c.weight >= Weight.PROSE for c in claims):
        raise UnreadableReply("no verdict")
    whole = _words(text)
    if all(c.words != whole for c in claims):
        shown = "|".join(map(_words, quoted))
        # A lone "4" or "A" is in most texts, so it is an echo only of a line that is the same.
        lines = {_words(line) for candidate in quoted for line in candidate.splitlines()}
        claims = [c for c in claims if c.words not in (shown if c.words.count(" ") > 2 else lines)]
    best = max(claims, key=lambda c: (c.weight, c.start), default=None)
    if best is None or best.weight < Weight.PROSE:
        raise UnreadableReply("no verdict but one echoed from a candidate")
    value = convert(best.raw)
    for claim in claims:
        if convert(claim.raw) != value:
            raise UnreadableReply(f"contradictory: {claim.raw[:40]} and {best.raw[:40]}")
    return Reading(value, best.reason or (None if best.words == whole else text))


def _answer(reply: str, quoted: Sequence[str]) -> str:
    """The reply without its thinking and its code fence."""
    text = reply.strip().removeprefix("\ufeff")
    if opened := re.match(rf"(?i)[<\[]({_TAG}|scratchpad|analysis)[>\]]", text):
        closed = re.search(rf"(?i)[<\[]/{opened[1]}[>\]]", text)
        if closed is None:
            raise UnreadableReply("cut off while thinking")
        text = text[closed.end() :]
    # Some chat templates put the opening tag in the prompt.
    elif closed := re.search(rf"(?im)^</{_TAG}>|</{_TAG}>(?=\r?\n|\{{\s*+\")", text):
        if any(closed[0] in candidate for candidate in quoted):
            raise UnreadableReply("no verdict: the end of thinking may be echoed from a candidate")
        text = text[closed.end() :]
    text = re.sub(r"(?i)\A```(?:json)?|```\Z", "", text.strip()).strip()
    if not text:
        raise UnreadableReply("empty reply")
    return text


def _claims(
    text: str, key: str, patterns: Patterns, check: Callable[[str], None]
) -> Iterator[Claim]:
    prose, end = "", 0
    for count, found in enumerate(find_objects(text)):
        if count == _MAX_CLAIMS:
            raise UnreadableReply("too many JSON objects")
        prose += _plain(text[end : found.start])
        end = found.end
        if not _NOT_MINE.search(lead := prose[-100:]):
            inline = re.search(r"[\w,](?<!\bis)(?<!json) ?\Z", lead)
            weight = Weight.MENTION if inline else Weight.STATED
            yield from _field_claims(text, found, key, len(prose), weight)
        prose += "{}"
    prose += _plain(text[end:])
    if re.search(rf"(?i)<{_TAG}>", prose):
        raise UnreadableReply("cut off, or thinking after the answer began")
    if re.search(_REFUSAL, prose):
        raise UnreadableReply("no verdict: the judge declined")
    check(prose)
    for weight, pattern in patterns:
        for match in re.finditer(pattern, prose, re.I | re.M):
            lead = prose[max(0, match.start() - 100) : match.start()]
            clause = re.split(r"[.!?;] |\n|\b(?:so|therefore|thus|hence|but)\b", lead)[-1]
            unreal = weight is Weight.PROSE and _UNREAL.match(prose, match.end())
            if not (unreal or _HEDGE.search(clause) or _NOT_MINE.search(lead)):
                yield Claim(match.start("v"), weight, match["v"], _words(match[0]), None)


def _field_claims(text: str, found: Object, key: str, at: int, weight: Weight) -> Iterator[Claim]:
    fields = dict(found.fields)
    reason = next(filter(None, map(fields.get, ("reason", "reasoning", "explanation"))), None)
    top = next(filter(None, map(fields.get, ("max", "max score", "out of", "scale"))), "")
    over = "".join(f"/{n}" for n in re.findall(r"\d+(?:\.\d+)?", top)[-1:] if key == "score")
    words = _words(text[found.start : found.end])
    for name, raw in found.fields:
        if re.fullmatch(rf"(?:(?:{FINAL}|{REVISED}) )?{key}", name):
            yield Claim(at, weight, raw + over, words, reason)


def _plain(text: str) -> str:
    """Prose without markdown, quotations and runs of blanks."""
    text = text.translate({0x2019: "'", 0x201C: '"', 0x201D: '"', 0x2212: "-", 0xFF1A: ":"})
    text = re.sub(r"(?<!\d)[*`#]|[*`#](?!\d)|__", "", text)
    text = re.sub(r'"([^"\n]{0,300}+)"', lambda m: "{}" if " " in m[1] else m[1], text)
    text = re.sub(r"\s+", lambda m: "\n" if "\n" in m[0] else " ", text)
    return re.sub(r"(?m)^>.*", "{}", text)


def _words(text: str) -> str:
    return " " + " ".join(re.findall(r"[^\W_]+", text.casefold())) + " "
