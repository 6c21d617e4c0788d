"""Keeps keys and passwords out of text that is recorded, logged or shown."""

import re
from collections.abc import Mapping

HIDDEN = "[hidden]"
MAX_TEXT_CHARACTERS = 100_000
# Hiding a shorter value, such as the placeholder key "ollama", would garble ordinary text.
_SHORTEST_SECRET = 8
_SECRET_NAME = re.compile(
    r"(^|[_-])(api[_-]?key|(secret|access|private)[_-]?(access_)?key|(client|api)[_-]?secret"
    r"|(auth|access|api|bearer|session|hf|github)[_-]?token|authorization|passwd)$|password$",
    re.IGNORECASE,
)
_SECRET_SHAPE = re.compile(
    r"\bsk-[\w*-]{16,}|(?<=Bearer )[\w.~+/=-]{12,}|(?<=password=)[^\s&'\"]+|\bpnu_\w{16,}"
)
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,200}:)[^\s/]{1,200}@")
_known: frozenset[str] = frozenset()


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def is_secret_text(text: str) -> bool:
    """Whether all of it is a key, or a URL with a password."""
    if len(text) > 2_000 or " " in text:
        return False
    return bool(_SECRET_SHAPE.fullmatch(text) or _URL_PASSWORD.search(text))


def remember_secret(value: object) -> None:
    """From now on, `scrub` hides this value."""
    global _known
    if isinstance(value, str) and len(value) >= _SHORTEST_SECRET and value not in _known:
        _known |= {value}


def remember_secrets_in(variables: Mapping[str, str]) -> None:
    for name in variables:
        if name.upper().endswith(("_KEY", "_TOKEN", "_SECRET", "PASSWORD")):
            remember_secret(variables[name])


def scrub(text: str) -> str:
    """Text fit to record: without secrets or lone surrogates, and of bounded length."""
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    if len(text) > MAX_TEXT_CHARACTERS:
        text = f"{text[:MAX_TEXT_CHARACTERS]}... ({len(text):,} characters in all)"
    text = _URL_PASSWORD.sub(rf"\1{HIDDEN}@", _SECRET_SHAPE.sub(HIDDEN, text))
    return text.encode(errors="backslashreplace").decode()
