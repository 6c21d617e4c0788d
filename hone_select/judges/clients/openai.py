"""OpenAI and the servers that speak its API: Ollama, llama.cpp, vLLM, LM Studio and others."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any, Literal, Unpack

from pydantic import Field

from hone_select.calls.meter import current_meter, report_usage
from hone_select.calls.options import Options, checked_options
from hone_select.errors import InputError
from hone_select.judges.clients.chat import BYTES_PER_TOKEN, ChatService, Completion
from hone_select.judges.clients.service import Connection, Service, ServiceSettings
from hone_select.judges.exchange import Request, Stop, Token
from hone_select.judges.exhibits import is_key_by_itself
from hone_select.model.candidate import variation_seed
from hone_select.model.settings import Amount, Share
from hone_select.model.values import as_json, as_text

Structured = Literal["json_schema", "json_object", "off"]
LimitField = Literal["max_tokens", "max_completion_tokens"]
_STOPS: dict[str | None, Stop] = {
    "length": "cut_off",
    "abort": "cut_off",
    "error": "cut_off",
    "content_filter": "refused",
}
_MOST_ALTERNATIVES = 20
_TEXTS_PER_REQUEST = 32
_ORDINARY_POOL_BYTES = 32_000


class OpenAIOptions(Connection, total=False):
    max_tokens: int | None
    temperature: float | None
    top_p: float | None
    seed: int | None
    structured: Structured
    """How to ask for JSON. Every prompt also asks for it in words."""
    max_tokens_field: LimitField | None
    """By default, `max_completion_tokens` at OpenAI and Azure, and `max_tokens` elsewhere."""


class _Settings(ServiceSettings):
    temperature: Amount | None = None
    top_p: Share | None = None
    seed: int | None = Field(None, strict=True)
    structured: Structured = "json_schema"
    max_tokens_field: LimitField | None = None


class _OpenAIService(Service):
    sdk, sdk_class, default_url = "openai", "AsyncOpenAI", "https://api.openai.com/v1"


class OpenAIClient(_OpenAIService, ChatService):
    """A chat model behind OpenAI's API. It sends only the settings that you give it."""

    resource = "chat.completions"
    most_image_tokens = 50_000  # Some small models count an image as tens of thousands.
    _settings: _Settings

    def __init__(self, model: str, **settings: Unpack[OpenAIOptions]) -> None:
        super().__init__(_Settings, {"model": model, **settings})

    def _body(self, request: Request, params: dict[str, Any]) -> dict[str, Any]:
        if "max_tokens" in params:
            is_openai = re.match(r"https://[^/]*\b(openai|azure)\.com(/|$)", self.url)
            usual = "max_completion_tokens" if is_openai else "max_tokens"
            params[self._settings.max_tokens_field or usual] = params.pop("max_tokens")
        if request.draw and "seed" in params and "seed" not in request.params:
            params["seed"] = variation_seed(params["seed"], request.draw)
        body: dict[str, Any] = {"messages": request.messages, "extra_body": params}
        if request.logprobs:
            body |= {"logprobs": True, "top_logprobs": _MOST_ALTERNATIVES}
        if request.schema is not None and (form := self._settings.structured) != "off":
            body["response_format"] = {"type": form}
            if form == "json_schema":
                strict = _is_strict(request.schema)
                schema = {"name": "reply", "schema": request.schema, "strict": strict}
                body["response_format"]["json_schema"] = schema
        return body

    def _completion(self, response: Any) -> Completion:
        choice, counts = response.choices[0], response.usage
        text, stop = choice.message.content, _STOPS.get(choice.finish_reason, "complete")
        if choice.message.refusal:
            text, stop = choice.message.refusal, "refused"
        if isinstance(text, list):  # Mistral sends its thinking and its answer as parts.
            text = "".join(part.get("text", "") for part in text)
        usage = None
        if counts and counts.prompt_tokens is not None and counts.completion_tokens is not None:
            details = counts.prompt_tokens_details
            # Some services count thinking in the total only, and bill it as output.
            beyond_prompt = (counts.total_tokens or 0) - counts.prompt_tokens
            usage = {
                "input_tokens": counts.prompt_tokens,
                "output_tokens": max(counts.completion_tokens, beyond_prompt),
                "cache_read_tokens": getattr(details, "cached_tokens", 0) or 0,
                "cache_write_tokens": getattr(details, "cache_write_tokens", 0) or 0,
                "input_audio_tokens": getattr(details, "audio_tokens", 0) or 0,
            }
        logprobs = tuple(
            Token(token.token, {other.token: other.logprob for other in token.top_logprobs or ()})
            for token in (choice.logprobs and choice.logprobs.content) or ()
        )
        return Completion(text or "", stop, usage, logprobs)


class OpenAIEmbedder(_OpenAIService):
    """For `dedup=`: embeds each candidate's text, or its data as JSON."""

    resource = "embeddings"
    hone_role = "embedder"

    def __init__(self, model: str, *, name: str = "embedder", **settings: Any) -> None:
        """`settings` are a client's address, key and price, and a component's options."""
        connection = {k: settings.pop(k) for k in Connection.__annotations__ if k in settings}
        super().__init__(ServiceSettings, {"model": model, **connection})
        declared = checked_options(self._owner, {"name": name, **settings}, Options)
        self.hone_options = self.implied_options() | declared
        self.hone_local = self.local

    def __call__(self, values: Sequence[Any]) -> list[list[float]]:
        texts = _texts(values)
        vectors: list[list[float]] = []
        for start in range(0, len(texts), _TEXTS_PER_REQUEST):
            batch = texts[start : start + _TEXTS_PER_REQUEST]
            response = self._send(
                input=batch, encoding_format="float", extra_body=self._settings.extra
            )
            tokens = response.usage and response.usage.prompt_tokens
            usd = self._prices.of({"input_tokens": tokens}, {}) if tokens else None
            if usd is None and current_meter().money_capped:
                usd = self.hone_quote(batch)
            report_usage(calls=1, tokens=tokens, usd=usd)
            vectors += [row.embedding for row in sorted(response.data, key=lambda row: row.index)]
        return vectors

    def hone_quote(
        self, values: Sequence[Any] | None = None, *, likely: bool = False
    ) -> float | None:
        size = _ORDINARY_POOL_BYTES
        if values is not None:
            size = sum(len(text.encode()) + 8 for text in _texts(values))
        return self._prices.of({"input_tokens": size // BYTES_PER_TOKEN if likely else size}, {})


def _texts(values: Sequence[Any]) -> list[str]:
    if any(isinstance(value, bytes | PurePath | None) for value in values):
        raise InputError("only text and JSON can be embedded, not files: give dedup= a function")
    texts = (as_text(as_json(value, hides=is_key_by_itself)) for value in values)
    return [text or " " for text in texts]  # An empty text is refused.


def _is_strict(schema: Any) -> bool:
    """OpenAI enforces only schemas whose objects are closed and have no optional field."""
    if not isinstance(schema, Mapping):
        return not isinstance(schema, list) or all(map(_is_strict, schema))
    is_closed = schema.get("additionalProperties") is False
    is_whole = is_closed and set(schema.get("required", ())) == set(schema.get("properties", ()))
    return (schema.get("type") != "object" or is_whole) and all(map(_is_strict, schema.values()))
