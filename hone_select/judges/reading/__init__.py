"""Read a model judge's reply. A wrong value is worse than none, so doubt raises `UnreadableReply`.

`quoted` holds the candidate texts the judge saw. A verdict that also occurs in one of them is not
taken as the judge's, unless it is the whole answer. Prose is understood in English only, and prose
that was cut off cannot be told from finished prose: check the stop reason first.
"""

import re
from collections.abc import Sequence

from .claims import FINAL, REVISED, Reading, Weight, read
from .objects import UnreadableReply

__all__ = ["Reading", "UnreadableReply", "read_passed", "read_score", "read_winner"]

_IS = r"(?: ?[:=]\s?| (?:is|would be):?\s)(?!(?<=\n)\d(?:\.| -) )"  # Not a list.
_LINE = r"^(?:- )?(?:my |the )?"
_DASH = r" ?[-\u2013\u2014] "
_START = r"(?:^|(?<=[.!] ))"
_DOUBT = (
    r"(?:or|tie|maybe|perhaps|unless|if|actually|almost|just kidding"
    r"|not(?: really| quite| sure| exactly| at all| yet|(?=[.!)]|$)))\b"
)
# An aside is no end if the phrase goes on after it: "2 (two) errors".
_ASIDE = rf" ?\((?!{_DOUBT}|[^()\n]{{0,80}}\) (?!(?:because|since|as|due|overall)\b)(?-i:[a-z]))"
# What may follow a verdict. Anything else makes it part of a phrase: "3 or 4", "A close call".
_END = (
    rf"(?= ?$|[.!;:](?![\d.]| not really)|{_ASIDE}|{_DASH}(?!\d|{_DOUBT}|\w{{1,2}}\b ?(?:$|[.,]))"
    r"|, (?:as|which|with|since|because)\b| (?:because|since|as(?! an? )|due|overall)\b)"
)


def _anything_but(verdict: str) -> str:
    """After a verdict's label, words that are no verdict cast doubt on any other in the reply."""
    return rf"(?!{verdict.replace('?P<v>', '?:')})(?P<v>.{{1,40}})"


def _marked(verdict: str) -> str:
    """In one of the wrappers that models are trained to put their answer in."""
    opening = r"<(?:score|rating|grade|answer|verdict|winner)>|\[result\]|\\boxed\{|(?=\[\[)"
    return rf"(?:{opening})\s?{verdict}\s?(?:</\w{{1,9}}>|\}}|(?<=\]\])|\.?\Z)"


_SPELLED = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_NUMBER = rf"(?:[-+]?(?:\d{{1,20}}(?:[.,]\d{{1,20}})?|\.\d{{1,20}})|{'|'.join(_SPELLED)})"
_OVER = r"(?:\s?/ ?|,? \(?out of (?:a possible )?)"
_POINTS = rf"\[{{0,2}}(?P<v>(?>{_NUMBER}(?: stars?| points?)?(?:{_OVER}{_NUMBER})?))\]{{0,2}}"
_SCORE = rf"{_POINTS}(?: stars| points)?(?:{_END}|(?=\)| (?:on|for)\b))"
_NOUN = r"(?:score|rating|grade)"
_THING = r"(?:it|this|(?:the|this) (?!first|second|last)\w{1,20}(?: \w{1,20})??)"
# A rubric's own word for its score is an abstract noun: "Usefulness: 3", unlike "Errors: 3".
_QUALITY = r"(?!confid|probab|sever)[a-z ]{2,30}(?:ness|ity|nce)"
_GIVE = rf"(?:rated?|give|gave|giving|award|score) {_THING} (?:as )?(?:an? )?"
_REVISE = r"(?:make (?:it|that)|(?:lower|rais|revis|chang)\w{0,3} (?:\w{1,9} ){0,2}to) (?:an? )?"
_CONCLUDE = r"(?:(?:is|it's|only) an?|I'd say|so|meant|land(?:s|ing)? (?:at|on))(?: an?)? "
_SCORE_PATTERNS = (
    (Weight.FINAL, rf"\b{FINAL}(?: {_NOUN}{_IS}|: ){_SCORE}"),
    (Weight.STATED, rf"{_LINE}{_NOUN}(?: \([^()\n]{{1,20}}\))?{_IS}{_SCORE}"),
    (Weight.STATED, _marked(_POINTS)),
    (Weight.PROSE, rf"\b{_NOUN}(?: given| for(?: \w{{1,20}}){{1,3}})?{_IS}(?:an? )?{_SCORE}"),
    (Weight.PROSE, rf"(?<!for a )(?<!perfect )\b{_NOUN} of {_SCORE}"),
    (Weight.PROSE, rf"\b{_GIVE}{_SCORE}"),
    (Weight.PROSE, rf"\b(?:earn(?:s|ing)|deserves|merits|rates|gets|receives) an? {_SCORE}"),
    (Weight.PROSE, rf"{_START}(?={_NUMBER}{_OVER}){_POINTS}(?=\.?$|\. )"),
    (Weight.PROSE, rf"\A{_POINTS}(?= ?$|\.\Z|{_ASIDE}|{_DASH}[^\W\d]| (?-i:[A-Z])\w{{2,20}}$)"),
    (Weight.PROSE, rf"(?<!\d\n)^(?:\d\. )?{_QUALITY}: {_SCORE}(?!.{{0,80}}\n.{{1,40}}: \d)"),
    (Weight.HINT, rf"^(?!confid)[^\n:]{{1,40}}: {_POINTS}(?![\w%])"),
    (Weight.HINT, rf"^{_POINTS}(?= ?$|{_DASH})"),
    (Weight.HINT, rf"(?<![\w.,/])(?={_NUMBER}{_OVER}){_POINTS}"),
    (Weight.MENTION, rf"^(?:wait|correction)\b.{{0,80}}? {_POINTS}\.?$"),
    (Weight.MENTION, rf"\b(?:{_REVISE}|{_CONCLUDE}(?=\d)){_SCORE}"),
    (Weight.MENTION, rf"^(?:{REVISED}|total)\b[^\n:]{{0,40}}: {_POINTS}\.? ?$"),
    (Weight.MENTION, rf"(?<=[a-z][.!] ){_POINTS}\.?\Z"),
    (Weight.MENTION, rf"\band (?:an? )?{_POINTS} (?:on|for)\b"),
    (Weight.MENTION, rf"^(?:{FINAL} )?score: " + _anything_but(_SCORE)),
)
_SCALE = re.compile(
    rf"(?:scale\W{{1,4}}(?:of |from )?|(?:{_NOUN}|\d) \()"
    r"(\d{1,9})(?: to | ?[-\u2013] ?)(\d{1,9})(?![.,]?\d)"
    r"|\((?:out of|max\w{0,4}:?) (\d{1,9})\)|scale of (\d{1,9})(?=[.,]?(?:$| (?!to)[a-z]))"
    r"|\b(\d{1,9})(?:-| to )(\d{1,9}) scale|\b(\d{1,9})-point scale",
    re.I,
)

_YES = r"(?:pass(?:ed|es)?|true|yes|correct)"
_NO = r"(?:fail(?:ed|s)?|false|no|incorrect|does(?: not|n't) pass)"
_IT = r"(?:it|this|(?:the|this) (?:draft|text|candidate|response|answer|output|submission))"
_PASSED = rf"(?P<v>{_YES}|{_NO}){_END}"
# After "Fail:" these make it the heading of a list, or a question that is answered.
_TALLY = rf"(?:\d|{_YES}\b|{_NO}\b|(?:none|nothing|nil|zero|n/a|not applicable)\b|-? ?$)"
_GATE = r"(?:verdict|result|decision|passed|pass)"
_BROKEN = r"(?:violate[sd]|rejected|missing)"
_GATE_PATTERNS = (
    (Weight.STATED, _marked(rf"(?P<v>{_YES}|{_NO})")),
    (Weight.MENTION, rf"(?:\b{_IT}|\bwhich|\d is|must be) (?P<v>fails|(?!missing){_BROKEN})\b"),
    (Weight.MENTION, rf"^(?P<v>{_BROKEN})(?::|{_DASH})(?! ?{_TALLY})"),
    (Weight.MENTION, r": (?P<v>(?-i:FAIL))\b"),
    (Weight.FINAL, rf"\b{FINAL}(?: (?:{_GATE}|answer){_IS}|:\s){_PASSED}"),
    (Weight.STATED, rf"(?:{_LINE}|(?<=\. )){_GATE}{_IS}{_PASSED}"),
    (Weight.PROSE, rf"\A(?P<v>{_YES}|{_NO})[.!]? ?$"),
    (Weight.PROSE, rf"\A(?P<v>pass|fail)(?:ed)?(?!(?:: |{_DASH}| ?\(){_TALLY}){_END}"),
    (Weight.HINT, rf"^(?P<v>{_YES}|{_NO})[.!]? ?$"),
    (Weight.PROSE, rf"(?:{_START}|\b(?:so|therefore),? ){_IT} (?P<v>passes|{_NO}){_END}"),
    (Weight.MENTION, rf"^(?:{FINAL} )?(?:verdict|passed): " + _anything_but(_PASSED)),
    (Weight.HINT, r"\b(?P<v>fail(?:s|ed)?|does(?: not|n't) pass|(?-i:PASS))\b"),
)

_ROLE = r"(?:candidate|output|response|option|answer|assistant)"


def read_score(
    reply: str, scale: tuple[float, float], *, quoted: Sequence[str] = ()
) -> Reading[float]:
    """Read a number within `scale`, given in either order. Nothing is clamped or rescaled."""
    low, high = sorted(scale)

    def convert(raw: str) -> float:
        match = re.fullmatch(
            rf"({_NUMBER}(?:e[-+]?\d+)?)(?: stars?| points?)?(?:{_OVER}({_NUMBER}))?",
            raw.strip().lower(),
        )
        # "1,000" is one or a thousand, depending on the language.
        if match is None or re.search(r"[1-9]\d{0,2},\d{3}(?!\d)", raw):
            raise UnreadableReply(f"{raw[:40]!r} is not a number")
        value = _number(match[1])
        if match[2] and _number(match[2]) != high:
            raise UnreadableReply(f"{raw[:40]} is on another scale than {low:g}..{high:g}")
        if not low <= value <= high:
            raise UnreadableReply(f"{value:g} is outside {low:g}..{high:g}")
        return value

    def check_prose(prose: str) -> None:
        if high <= 1 and re.search(r"(?<!\d)0\.\Z", prose):
            raise UnreadableReply("cut off inside a number")
        in_digits = re.sub(rf"\b({'|'.join(_SPELLED)})\b", lambda m: f"{_number(m[1]):g}", prose)
        for named in _SCALE.finditer(in_digits):
            if max(float(bound) for bound in named.groups() if bound) != high:
                raise UnreadableReply(f"scored on another scale than {low:g}..{high:g}")

    return read(reply, quoted, "score", _SCORE_PATTERNS, convert, check_prose)


def read_passed(reply: str, *, quoted: Sequence[str] = ()) -> Reading[bool]:
    """Read whether a gate was passed."""

    def convert(raw: str) -> bool:
        if re.fullmatch(_YES, raw.strip(), re.I):
            return True
        if re.fullmatch(f"{_NO}|{_BROKEN}", raw.strip(), re.I):
            return False
        raise UnreadableReply(f"{raw[:40]!r} is neither pass nor fail")

    return read(reply, quoted, "passed", _GATE_PATTERNS, convert)


def read_winner(
    reply: str, labels: Sequence[str] = ("A", "B", "tie"), *, quoted: Sequence[str] = ()
) -> Reading[str]:
    """Read one of `labels`, ignoring case, and return it as it is spelled there."""
    menu = {label.casefold(): label for label in labels}

    def convert(raw: str) -> str:
        bare = re.sub(rf"^{_ROLE}[ _]?", "", raw.strip().casefold()).strip("()[]. ")
        if (label := menu.get(raw.casefold(), menu.get(bare))) is None:
            raise UnreadableReply(f"{raw[:40]!r} is not one of {', '.join(labels)}")
        return label

    # Letters off the menu match too, so that naming one is an error rather than silence.
    label = "|".join([*map(re.escape, labels), "tie", "(?-i:[A-Z])"])
    name = rf"(?<![\w'])(?:{_ROLE} )?[(\[]{{0,2}}(?:{label})(?![\w'])[)\]]{{0,2}}"
    pick, noun = rf"(?P<v>{name})", r"(?:winner|verdict|answer|choice|decision|best)"
    # Among three or more, being better than one of them is not winning.
    best = "(?:best|winner)" if len(menu.keys() - {"tie"}) > 2 else "(?:better|best|winner)"
    wins = rf"{pick} (?:wins|is (?:clearly |slightly |much )?(?:the |a )?{best}(?: {_ROLE}| one)?)"
    ends = rf"(?: than {name})?{_END}"
    so = r"(?:therefore|thus|hence|overall|in conclusion)"
    # Not the first of a list of remarks: "Verdict: A: weak, B: strong".
    listing = rf"(?::|{_DASH})[^\n]{{0,200}}?(?:\n|[;,] ){name}(?::|{_DASH})"
    named = rf"{noun}{_IS}(?:a (?=tie))?{pick}(?!{listing}){_END}"
    patterns = (
        (Weight.FINAL, rf"\b{FINAL} {named}"),
        (Weight.STATED, _marked(pick)),
        (Weight.STATED, rf"\b{so},? (?:based on [\w ]{{1,40}}, )?{wins}{ends}"),
        (Weight.STATED, rf"(?:{_LINE}|(?<=\. )(?:my |the )?){named}"),
        (Weight.PROSE, rf"\A{pick}\.? ?$"),
        (Weight.PROSE, rf"(?:{_START}(?:I think )?|\bso ){wins}{ends}"),
        (Weight.PROSE, rf"{_START}(?:{so},? )?I (?:prefer|choose|pick) {pick}{_END}"),
        (Weight.PROSE, rf"{_START}(?:{so},? )?(?:it is|it's|this is) a (?P<v>tie){_END}"),
        (Weight.HINT, rf"{pick} (?:wins|is (?:\w{{1,12}} )?(?:better|best|winner|stronger))\b"),
        (Weight.HINT, rf"\b(?:prefer|choose|pick|go with) {pick}{_END}"),
        (Weight.MENTION, rf"^(?:{FINAL} {noun}|winner): " + _anything_but(f"(?:a )?{name}{_END}")),
        (Weight.HINT, rf"^{pick}\.? ?$"),
        (Weight.HINT, rf"(?-i:(?=[A-Z])){pick} [^.\n]{{0,80}}(?:is my pick|should win)\b"),
        (Weight.MENTION, rf"^(?:correction|{REVISED}): {pick}{_END}"),
        (Weight.MENTION, rf"\b(?:on balance|{so}),? I (?:prefer|choose|pick) {pick}{_END}"),
    )
    return read(reply, quoted, "winner", patterns, convert)


def _number(text: str) -> float:
    return float(_SPELLED.index(text) if text in _SPELLED else text.replace(",", "."))
