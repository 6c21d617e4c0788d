"""Keeps keys and passwords out of text that is recorded, logged or shown."""

import re
from collections.abc import Mapping

HIDDEN = "[hidden]"
MAX_TEXT_CHARACTERS = 100_000
# Hiding a shorter value, such as the placeholder key "ollama", would garble ordinary text.
_SHORTEST_SECRET = 8
_LONGEST_SECRET = 2_000
_SECRET_NAME = re.compile(
    r"(^|[_-])(api[_-]?key|(secret|access|private)[_-]?(access_)?key|(client|api)[_-]?secret"
    r"|(auth|access|api|bearer|session|hf|github)[_-]?token|authorization|passwd)$|password$",
    re.IGNORECASE,
)
_SECRET_SHAPE = re.compile(
    r"\bsk-[\w*-]{16,}|(?<=Bearer )[\w.~+/=-]{12,}|(?<=password=)[^\s&'\"]+|\bpnu_\w{16,}"
    r"|\b(gsk_|hf_|gh[po]_|xai-|AIza)(?=[\w-]{0,60}\d)[\w-]{30,}"
)
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,200}:)(?!\d{1,5}[?#])[^\s/]{1,200}@")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_RANDOM = re.compile(r"(?=[a-zA-Z]{0,11}\d)(?=\d{0,11}[a-zA-Z])[a-zA-Z0-9]{12}")
_known: frozenset[str] = frozenset()


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(_WORD_START.sub("_", name)) is not None


def is_key(name: str, text: str) -> bool:
    """Whether the text under this name is beyond doubt an API key or a token."""
    name, text = _WORD_START.sub("_", name).lower(), text.removeprefix("Bearer ")
    if len(text) > _LONGEST_SECRET or " " in text:
        return False
    if is_secret_name(name):
        return "passw" not in name and (name != "authorization" or bool(_RANDOM.search(text)))
    is_named = name.endswith(("token", "secret")) or text in _known
    return bool(_RANDOM.search(text) and (is_named or _SECRET_SHAPE.fullmatch(text)))


def is_credential(name: str, text: str) -> bool:
    """A key, a password or a URL that holds one, but never prose: what no model is shown."""
    if len(text) > _LONGEST_SECRET or " " in text:
        return is_key(name, text)
    holds_key = any(known in text and _RANDOM.search(known) for known in _known)
    return (
        is_key(name, text) or is_secret_name(name) or holds_key or bool(_URL_PASSWORD.search(text))
    )


def may_be_secret(name: str, text: str) -> bool:
    """What is not stored. A wrong guess here loses little."""
    return is_secret_name(name) or is_credential(name, text) or bool(_SECRET_SHAPE.fullmatch(text))


def lasting_part(name: str, secret: str) -> str:
    """What tells one task from another. A key is only the way in, and may be changed any day."""
    return "" if is_key(name, secret) else _URL_PASSWORD.sub(r"\1@", secret)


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
