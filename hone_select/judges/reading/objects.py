"""Find the JSON objects in a reply. Sloppy syntax is forgiven; a missing end is never repaired."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

# A quote ends a string only before punctuation, because models leave inner quotes unescaped.
_TOKEN = re.compile(
    r"""(["'])(?:\\.|(?!\1\s*+[,:}\]])[^\\])*+(?:\1|\\?\Z)"""
    r"""|[{}\[\]:,]|[^\s{}\[\]:,](?:[^\n{}\[\]:,"]|,(?=\d))*+""",
    re.DOTALL,
)
_OPENING = re.compile(r"""\{\s*+(?:["'][^"'\n]{1,60}+["']|\w++)\s*+:""")
_WRAPPERS = {"result", "evaluation", "verdict", "judgement", "judgment", "assessment"}


class UnreadableReply(ValueError):
    """A reply holds no single usable verdict. The message names the cause."""


class Object(NamedTuple):
    start: int
    end: int
    fields: list[tuple[str, str]]  # Not a dict: a repeated key may be a contradiction.


def find_objects(text: str) -> Iterator[Object]:
    """Yield each outermost object, with lowercase keys and its values as text."""
    end = 0
    while opening := _OPENING.search(text, end):
        tokens, depth = [], 0
        for token in _TOKEN.finditer(text, opening.start()):
            tokens.append(token[0].strip())
            depth += (token[0] in "{[") - (token[0] in "}]")
            if depth == 0:
                end = token.end()
                break
        else:
            raise UnreadableReply("cut off inside a JSON object")
        fields = _split(tokens)
        if len(fields) == 1 and fields[0][0] in _WRAPPERS and fields[0][1][:1] == ["{"]:
            fields = _split(fields[0][1])
        yield Object(opening.start(), end, [(k, " ".join(map(_unquote, v))) for k, v in fields])


def _split(tokens: list[str]) -> list[tuple[str, list[str]]]:
    fields: list[tuple[str, list[str]]] = []
    depth = 0
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if depth == 0 and before in ("{", ",") and after == ":":
            fields.append((_unquote(token).lower().replace("_", " "), []))
        elif fields and (depth or token not in (",", ":")):
            fields[-1][1].append(token)
        depth += (token in ("{", "[")) - (token in ("}", "]"))
    return fields


def _unquote(token: str) -> str:
    if not token.startswith(('"', "'")):
        return token
    try:
        return str(json.loads(token, strict=False))
    except ValueError:
        return token[1:-1]
