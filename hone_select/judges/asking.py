"""What judges and prompt generators share: their client, its options, and one checked call."""

import inspect
import os
import reprlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar

from hone_select.calls.component import CONCURRENCY_WHEN_WAITING, is_async
from hone_select.calls.fingerprint import fingerprint
from hone_select.calls.meter import current_meter, report_usage
from hone_select.calls.options import checked_options
from hone_select.errors import ConfigError, InputError, TransientError
from hone_select.judges.clients.chat import ChatService
from hone_select.judges.clients.service import Service
from hone_select.judges.exchange import Client, Reply, Request
from hone_select.judges.reading import UnreadableReply
from hone_select.model.values import Json
from hone_select.textfiles import read_text

T = TypeVar("T")
File = str | os.PathLike[str] | None
ORDINARY_TEXT = "x" * 2000
"""Stands in for a task or a candidate in a quote that is made before there is one."""
_STOPS = {
    "cut_off": "the reply was cut off; if that keeps happening, raise the client's max_tokens",
    "refused": "the model refused",
}


class Asker:
    """A component that answers by putting one request to a client."""

    def __init__(self, name: str, client: Client, options: Any, allowed: type) -> None:
        self._owner = f"{type(self).__name__}({name!r})"
        if not callable(client) or isinstance(client, type):
            raise ConfigError(
                f"{self._owner}: client is a {type(client).__name__}: give a function from a "
                "request to the reply's text, or a client such as OpenAIClient('model-name')"
            )
        self.client = client
        declared = checked_options(self._owner, {"name": name, **options}, allowed)
        self.hone_options = _implied_options(client) | declared
        self.hone_local = getattr(client, "local", None) is True
        # Without a quote, the engine learns the price from what the first call reports.
        self.hone_quote = self._quote if isinstance(client, ChatService) else None

    def hone_ready(self) -> None:
        if isinstance(self.client, Service):
            self.client.hone_ready()

    def hone_identity(self) -> Json:
        return [self._prompt_identity(), model_of(self.client), *fingerprint(self.client)]

    def _prompt_identity(self) -> Json:
        raise NotImplementedError

    def _request_for(self, *arguments: Any) -> Request:
        """What a call with these arguments would send; with none, a call of ordinary size."""
        raise NotImplementedError

    def _quote(self, *arguments: Any, likely: bool = False) -> float | None:
        assert isinstance(self.client, ChatService)
        return self.client.quote(self._request_for(*arguments), likely=likely)

    def _ask(self, request: Request, read: Callable[[Reply], T]) -> T | Awaitable[T]:
        meter = current_meter()
        draw = request.draw + meter.sample
        returned = self.client(replace(request, draw=draw))
        if not inspect.isawaitable(returned):
            return _read(returned, read)

        async def later() -> T:
            return _read(await returned, read)

        return later()

    def _text(self, setting: str, inline: str | None, file: File) -> str | None:
        """A setting that may be given as text or, under its name plus `_file`, as a file."""
        if file is not None:
            if inline is not None:
                raise ConfigError(f"{self._owner}: give {setting} or {setting}_file, not both")
            inline = read_text(file)
            setting = f"the text of {setting}_file"
        if inline is not None and not (isinstance(inline, str) and inline.strip()):
            raise ConfigError(f"{self._owner}: {setting}={reprlib.repr(inline)}: make it some text")
        return inline and inline.strip()


def model_of(client: object) -> str | None:
    model = getattr(client, "model", None)
    return model if isinstance(model, str) and model else None


def _implied_options(client: Client) -> dict[str, Any]:
    if isinstance(client, Service):
        return client.implied_options()
    local = getattr(client, "local", None)
    options: dict[str, Any] = {"model": model_of(client), "remote": local is False}
    if local is True:
        options["usd"] = 0
    elif is_async(client):
        options["concurrency"] = CONCURRENCY_WHEN_WAITING
    return options


def _read(returned: object, read: Callable[[Reply], T]) -> T:
    # SDKs give None for the content of a reply that has none.
    reply = Reply(returned or "") if isinstance(returned, str | None) else returned
    if not isinstance(reply, Reply) or not isinstance(reply.text, str | None):
        raise InputError(f"the client returned {reprlib.repr(returned)}, not text or a Reply")
    current_meter().reply = reply.text
    if not reply.reported:
        report_usage(tokens=reply.tokens, usd=reply.usd)
    try:
        if reply.stop != "complete":
            raise UnreadableReply(_STOPS.get(reply.stop, f"it stopped with {reply.stop!r}"))
        if not reply.text or reply.text.isspace():
            raise UnreadableReply("empty reply")
        return read(reply)
    except UnreadableReply as error:
        raise TransientError(f"unusable reply: {error}", retry_after_seconds=0) from None
