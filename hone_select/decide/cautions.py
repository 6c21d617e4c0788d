"""Signs that a judge should not be trusted."""

import re
from collections.abc import Iterator, Sequence

from hone_select.model.decision import Match
from hone_select.model.settings import Settings, Spec
from hone_select.model.wording import counted

_FAMILIES = {
    "claude": "claude",
    "gpt": r"gpt|^o\d",
    "gemini": "gemini|gemma",
    "deepseek": "deepseek",
    "llama": r"(?<!o)llama",
    "mistral": "m[ia]\\w*[sx]tral|codestral",
    "qwen": "qwen|qwq",
}


def family_of(spec: Spec) -> str | None:
    """The declared family, or else the model's name without its host, size and version."""
    if (name := spec.family or spec.model) is None:
        return None
    name = name.lower().rpartition("/")[2]
    known = (family for family, pattern in _FAMILIES.items() if re.search(pattern, name))
    return next(known, name if spec.family else re.split(r"[^a-z]", name)[0] or name)


def shared_families(settings: Settings) -> Iterator[str]:
    writers = {family_of(spec): spec.name for spec in settings.generators}
    for judge in (*settings.gates, *settings.scorers.values(), settings.pairwise):
        if judge is not None and (family := family_of(judge)) and family in writers:
            yield (
                f"{judge.name} and the generator {writers[family]} are of the same model family "
                f"({family}); judges tend to favour their own family's output"
            )


def position_bias(judge: str, matches: Sequence[Match]) -> Iterator[str]:
    answered = [match for match in matches if match.outcome != "error"]
    by_position = sum(match.outcome == "position" for match in answered)
    if by_position and 2 * by_position >= len(answered):
        yield (
            f"{judge} picked by position in {by_position} of "
            f"{counted(len(answered), 'match', 'matches')}: it named the same place in both orders"
        )
