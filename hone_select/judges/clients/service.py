"""What all ready-made clients share: an address, a key, a price, and one cancellable request."""

import asyncio
import functools
import importlib
import json
import os
import re
import threading
from collections.abc import Mapping
from operator import attrgetter
from typing import Annotated, Any, ClassVar, TypedDict
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from hone_select.calls.retry import status_of
from hone_select.calls.threads import wait_for
from hone_select.errors import ConfigError, ServiceError, TransientError
from hone_select.judges.clients.prices import Prices
from hone_select.model.hosts import is_local_url
from hone_select.model.record import Record, checked
from hone_select.model.secrets import remember_secret, scrub
from hone_select.model.settings import Amount, Count, Name
from hone_select.model.values import Json, as_json
from hone_select.model.wording import clipped

DEFAULT_TIMEOUT_SECONDS = 600
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such) model|not a valid model"
    r"|model\b.{0,100}\b(not found|not exist)",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance", re.IGNORECASE)
_lock = threading.Lock()


class Connection(TypedDict, total=False):
    base_url: str | None
    api_key: str | None
    api_key_env: str | None
    """The name of the environment variable that holds the key."""
    local: bool | None
    """By default, whether the address is this machine's."""
    price: tuple[float, float] | None
    """Dollars for a million input tokens, and for a million output tokens."""
    extra: Mapping[str, Any]
    """Further fields of the request, sent as they are."""


class ServiceSettings(Record):
    model: Name
    base_url: SecretStr | None = None
    api_key: SecretStr | None = None
    api_key_env: Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")] | None = None
    local: bool | None = Field(None, strict=True)
    price: tuple[Amount, Amount] | None = None
    max_tokens: Count | None = None
    extra: dict[str, Any] = {}

    @field_validator("base_url")
    @classmethod
    def _is_an_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            parts = urlsplit(url.get_secret_value())
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("make it a whole address, as in http://localhost:11434/v1")
        return url


class Service:
    """It holds settings only, so it can be shared between threads and pickled."""

    sdk: ClassVar[str]
    """The name of the module, of the extra and, in capitals, of the environment variables."""
    sdk_class: ClassVar[str]
    resource: ClassVar[str]
    default_url: ClassVar[str]

    def __init__(self, kind: type[ServiceSettings], given: dict[str, Any]) -> None:
        self._owner = f"{type(self).__name__}({given['model']!r})"
        prefix = self.sdk.upper()
        usual_url = os.environ.get(f"{prefix}_BASE_URL") or self.default_url
        remember_secret(given.get("api_key"))
        url = given.get("base_url")
        self._settings = settings = checked(
            kind, self._owner, given | {"base_url": usual_url if url is None else url}
        )
        assert settings.base_url is not None
        self.model, self.url = settings.model, _public(settings.base_url.get_secret_value())
        # The vendor's key goes to the vendor, and not to whatever other server is named.
        is_usual = self.url in (_public(usual_url), self.default_url)
        self._key_variable = settings.api_key_env or (f"{prefix}_API_KEY" if is_usual else None)
        # Ollama passes models tagged "cloud" on to its own servers.
        is_here = is_local_url(self.url) and not re.search(r"[:-]cloud$", self.model)
        self.local = is_here if settings.local is None else settings.local
        free = (0, 0) if self.local else None
        self._prices = Prices(self.model, self.url, settings.price or free)
        try:
            importlib.import_module(self.sdk)  # Now, so that no call's time limit pays for it.
        except ImportError:
            raise ConfigError(f"{self._owner} needs the extra: hone-select[{self.sdk}]") from None

    def implied_options(self) -> dict[str, Any]:
        """Those of a component that calls this service."""
        free = {"usd": 0} if self._prices.per_million == (0, 0) else {}
        limit = {"timeout_seconds": DEFAULT_TIMEOUT_SECONDS}
        return {"model": self.model, "remote": not self.local, **limit, **free}

    def hone_identity(self) -> Json:
        unrelated = {"base_url", "api_key", "api_key_env", "local", "price"}
        return [self.url, as_json(self._settings.model_dump(exclude=unrelated))]

    def hone_ready(self) -> None:
        is_needed = self.url == self.default_url or self._settings.api_key_env
        if is_needed and not self._key():
            raise ConfigError(f"{self._owner} has no key: set the variable {self._key_variable}")

    def _key(self) -> str:
        given = self._settings.api_key
        key = given.get_secret_value() if given else os.environ.get(self._key_variable or "", "")
        remember_secret(key := key.strip())
        return key

    def _send(self, **body: Any) -> Any:
        """Abandoning the attempt closes the connection, so that the server can stop working."""
        try:
            self.hone_ready()
        except ConfigError as error:
            raise ServiceError(str(error)) from None
        assert self._settings.base_url is not None
        url, key = self._settings.base_url.get_secret_value(), self._key() or "no-key"
        with _lock:
            loop = _loop(os.getpid())
            client = _connect(
                self.sdk, self.sdk_class, url, key, self.local or is_local_url(url), loop
            )
        sdk, create = importlib.import_module(self.sdk), attrgetter(self.resource)(client).create
        try:
            return wait_for(create(model=self.model, **body), loop)
        except sdk.APIConnectionError as error:
            cause = error.__cause__ and (str(error.__cause__) or type(error.__cause__).__name__)
            raise TransientError(f"no answer from {self.url}: {cause or error}") from None
        except json.JSONDecodeError:
            raise TransientError(f"{self.url} sent broken JSON") from None
        except sdk.APIStatusError as error:
            if (refusal := self._refusal(status_of(error), str(error))) is None:
                raise
            raise ServiceError(refusal) from None

    def _refusal(self, status: int | None, message: str) -> str | None:
        """What to tell the user, if no other call could get past this either."""
        said = clipped(scrub(message), 300)
        if status == 401:  # Its message may quote the key.
            source = "api_key" if self._settings.api_key else self._key_variable
            remedy = f"check {source}" if source else "give the client api_key or api_key_env"
            return f"{self.url} did not accept the key (401): {remedy}"
        if status == 404 or (status == 400 and _NO_SUCH_MODEL.search(message)):
            return f"{self.url} has no model {self.model!r}: check model and base_url ({said})"
        if status in (402, 403) or (status in (400, 429) and _NO_CREDIT.search(message)):
            return f"{self.url} refused the use of {self.model!r}: check the account ({said})"
        return None

    def __repr__(self) -> str:
        return f"<{self._owner} at {self.url}>"


def _public(url: str) -> str:
    """Without a password or a query, either of which may be a key."""
    parts = urlsplit(url)
    remember_secret(parts.password)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


@functools.cache
def _loop(_process_id: int) -> asyncio.AbstractEventLoop:
    # Not the loop of user code, which would wait for itself if an async scorer called a client.
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="hone-select-clients", daemon=True).start()
    return loop


@functools.cache
def _connect(module: str, kind: str, url: str, key: str, direct: bool, _loop: object) -> Any:
    sdk = importlib.import_module(module)
    # A proxy from the environment, or a redirect, would take a local call off the machine.
    http = sdk.DefaultAsyncHttpxClient(trust_env=not direct, follow_redirects=not direct)
    # The engine retries and keeps the time; this limit is for calls made outside it.
    limit = sdk.Timeout(3600, connect=20)
    return getattr(sdk, kind)(
        base_url=url, api_key=key, http_client=http, max_retries=0, timeout=limit
    )
