"""Anthropic's Messages API."""

from collections.abc import Mapping
from typing import Any, Literal, Unpack

from hone_select.errors import InputError
from hone_select.judges.clients.chat import DEFAULT_MAX_TOKENS, ChatService, Completion
from hone_select.judges.clients.service import Connection, ServiceSettings
from hone_select.judges.exchange import Request, Stop

Structured = Literal["json_schema", "off"]
_STOPS: dict[str, Stop] = {
    "end_turn": "complete",
    "stop_sequence": "complete",
    "refusal": "refused",
}


class AnthropicOptions(Connection, total=False):
    max_tokens: int | None
    structured: Structured


class _Settings(ServiceSettings):
    structured: Structured = "json_schema"


class AnthropicClient(ChatService):
    """A Claude model. The API takes no temperature, seed or audio, and gives no probabilities."""

    sdk, sdk_class, default_url = "anthropic", "AsyncAnthropic", "https://api.anthropic.com"
    resource = "messages"
    most_image_tokens = 8_000  # Larger images are scaled down.
    _settings: _Settings

    def __init__(self, model: str, **settings: Unpack[AnthropicOptions]) -> None:
        super().__init__(_Settings, {"model": model, **settings})

    def _body(self, request: Request, params: dict[str, Any]) -> dict[str, Any]:
        from anthropic import transform_schema

        body: dict[str, Any] = {"max_tokens": params.pop("max_tokens", DEFAULT_MAX_TOKENS)}
        if system := [m["content"] for m in request.messages if m["role"] == "system"]:
            body["system"] = "\n\n".join(system)
        body["messages"] = [
            {"role": message["role"], "content": _content(message["content"])}
            for message in request.messages
            if message["role"] != "system"
        ]
        if request.schema is not None and self._settings.structured != "off":
            form = {"type": "json_schema", "schema": transform_schema(request.schema)}
            params["output_config"] = {**params.get("output_config", {}), "format": form}
        return body | {"extra_body": params}

    def _completion(self, response: Any) -> Completion:
        text = "".join(block.text for block in response.content if block.type == "text")
        usage = None
        if counts := response.usage:
            read = counts.cache_read_input_tokens or 0
            written = counts.cache_creation_input_tokens or 0
            for_an_hour = getattr(counts.cache_creation, "ephemeral_1h_input_tokens", 0)
            usage = {
                "input_tokens": counts.input_tokens + read + written,
                "output_tokens": counts.output_tokens,
                "cache_read_tokens": read,
                "cache_write_tokens": written,
                "cache_write_1h_tokens": for_an_hour or 0,
            }
        return Completion(text, _STOPS.get(response.stop_reason, "cut_off"), usage)


def _content(content: str | list[Mapping[str, Any]]) -> str | list[Mapping[str, Any]]:
    return content if isinstance(content, str) else [_block(part) for part in content]


def _block(part: Mapping[str, Any]) -> Mapping[str, Any]:
    if part["type"] == "input_audio":
        raise InputError("Anthropic's API takes no audio: leave it out with the judge's files=")
    if part["type"] != "image_url":
        return part
    url = part["image_url"]["url"]
    media_type, is_inline, data = url.removeprefix("data:").partition(";base64,")
    inline = {"type": "base64", "media_type": media_type, "data": data}
    return {"type": "image", "source": inline if is_inline else {"type": "url", "url": url}}
