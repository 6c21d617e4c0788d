"""What a client is asked, and what it may answer."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NamedTuple

Message = dict[str, Any]
Stop = Literal["complete", "cut_off", "refused"]


@dataclass(frozen=True)
class Request:
    messages: list[Message]
    """In OpenAI's chat format. `content` is text, or a list of parts if there is media."""
    schema: dict[str, Any] | None = None
    """The JSON Schema that the reply should fit; None for free text."""
    _: KW_ONLY
    params: Mapping[str, Any] = field(default_factory=dict)
    """The values of `vary` that the prompt did not use, such as a temperature."""
    draw: int = 0
    """Differs between requests that must be independent draws. Mix it into any seed."""
    logprobs: bool = False
    """Whether `Reply.logprobs` is wanted."""


class Token(NamedTuple):
    """One token of a reply, and the log-probabilities of the likeliest ones in its place."""

    text: str
    alternatives: Mapping[str, float]


@dataclass(frozen=True)
class Reply:
    """More than the text. One that was cut off or refused is never read, but its spend counts."""

    text: str
    _: KW_ONLY
    stop: Stop = "complete"
    tokens: int | None = None
    usd: float | None = None
    logprobs: Sequence[Token] = ()
    reported: bool = False
    """The client has passed this spend to `report_usage` itself."""


Client = Callable[[Request], str | Reply | Awaitable[str | Reply]]
"""It may have attributes too: `model`, which turns on caching, and `local`."""
