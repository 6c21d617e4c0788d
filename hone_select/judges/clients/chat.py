"""What the chat clients share: the settings to send, the spend, and its upper bound."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from hone_select.calls.meter import current_meter, report_usage
from hone_select.errors import ConfigError, InputError, TransientError
from hone_select.judges.clients.prices import Usage
from hone_select.judges.clients.service import Service, ServiceSettings
from hone_select.judges.exchange import Reply, Request, Stop, Token
from hone_select.model.wording import clipped

DEFAULT_MAX_TOKENS = 4096
"""The limit on a reply where one is needed and none was set."""
BYTES_PER_TOKEN = 4
"""In ordinary text."""
_LIKELY_REPLY_TOKENS = 300
_LIKELY_IMAGE_TOKENS = 1_500
_FRAMING_TOKENS = 500
_AUDIO_BYTES_PER_TOKEN = {"wav": 100, "mp3": 16}
_SET_BY_THE_CLIENT = {"model", "messages", "n", "stream", "max_completion_tokens"}


class Completion(NamedTuple):
    text: str
    stop: Stop
    usage: Usage | None
    logprobs: tuple[Token, ...] = ()


class ChatService(Service):
    """A client. It reports its own spend, so it also counts when your own function calls it."""

    most_image_tokens: ClassVar[int]

    def __init__(self, kind: type[ServiceSettings], given: dict[str, Any]) -> None:
        super().__init__(kind, given)
        self._params(Request([]))

    def __call__(self, request: Request) -> Reply:
        params = self._params(request)
        bound = self.quote(request) if current_meter().money_capped else None
        if bound:
            params.setdefault("max_tokens", DEFAULT_MAX_TOKENS)
        response = self._send(**self._body(request, dict(params)))
        try:
            text, stop, usage, logprobs = self._completion(response)
        except (AttributeError, LookupError, TypeError):
            report_usage(calls=1, usd=bound)
            shown = clipped(str(response), 200)
            raise TransientError(f"{self.url} sent no completion: {shown}") from None
        tokens = usage["input_tokens"] + usage["output_tokens"] if usage else None
        usd = self._prices.of(usage, params) if usage else None
        usd = bound if usd is None else usd  # Under a cap, unknown spend is not free.
        report_usage(calls=1, tokens=tokens, usd=usd if usd or not self.local else None)
        current_meter().reply = text
        if usage:
            _check_all_was_read(request, usage["input_tokens"])
        return Reply(text, stop=stop, tokens=tokens, usd=usd, logprobs=logprobs, reported=True)

    def quote(self, request: Request, *, likely: bool = False) -> float | None:
        """The most that the request can cost under a money cap; None if the price is unknown."""
        params = self._params(request)
        # No token is shorter than a byte.
        text = _FRAMING_TOKENS + len(json.dumps([request.schema, params], default=str))
        audio = 0
        for part in _parts_in(request):
            if part["type"] == "text":
                text += len(part["text"].encode(errors="replace"))
            elif part["type"] == "input_audio":
                sound = part["input_audio"]
                audio += len(sound["data"]) // _AUDIO_BYTES_PER_TOKEN[sound["format"]]
            else:
                text += _LIKELY_IMAGE_TOKENS * BYTES_PER_TOKEN if likely else self.most_image_tokens
        output = params.get("max_tokens", DEFAULT_MAX_TOKENS)
        if likely:
            text, output = text // BYTES_PER_TOKEN, min(output, _LIKELY_REPLY_TOKENS)
        usage = {"input_tokens": text + audio, "input_audio_tokens": audio, "output_tokens": output}
        return (self._prices.of if likely else self._prices.at_most)(usage, params)

    def _params(self, request: Request) -> dict[str, Any]:
        """What the user set, and nothing else."""
        sampling = {"max_tokens", "temperature", "top_p", "seed"}
        own = self._settings.model_dump(include=sampling, exclude_none=True)
        params = {**own, **self._settings.extra, **request.params}
        for name in params.keys() & _SET_BY_THE_CLIENT:
            remedy = "set max_tokens" if "tokens" in name else "each client is one model's reply"
            raise ConfigError(f"{self._owner}: {name} cannot be in extra or vary: {remedy}")
        return params

    def _body(self, request: Request, params: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def _completion(self, response: Any) -> Completion:
        raise NotImplementedError


def _parts_in(request: Request) -> Iterator[Mapping[str, Any]]:
    for message in request.messages:
        content = message["content"]
        yield from [{"type": "text", "text": content}] if isinstance(content, str) else content


def _check_all_was_read(request: Request, tokens: int) -> None:
    """Ollama drops the start of a prompt that is too long, rubric and all, and still answers."""
    words = sum(len(part.get("text", "").split()) for part in _parts_in(request))
    if 2000 <= tokens < words:  # No context is smaller, and no word is less than a token.
        raise InputError(
            f"the server read {tokens:,} tokens of a prompt of {words:,} words: raise its context "
            "length (on Ollama, OLLAMA_CONTEXT_LENGTH)"
        )
