"""Generators that fill a prompt template and ask a model."""

import re
from collections.abc import Awaitable, Mapping, Sequence
from json import dumps
from typing import Any, Unpack

import jinja2
import jinja2.meta
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from hone_select.calls.options import Options
from hone_select.errors import ConfigError, InputError
from hone_select.judges.asking import ORDINARY_TEXT, Asker, File, model_of
from hone_select.judges.exchange import Client, Message, Reply, Request
from hone_select.judges.reading import UnreadableReply
from hone_select.model.candidate import Variation
from hone_select.model.secrets import is_credential
from hone_select.model.values import Json, as_json, as_text

_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_FENCED = re.compile(r"\A```(?:json)?(.*)```\Z", re.DOTALL)


class _Templates(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # A task's field called "items" or "values" comes before the dict's method.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def _printed(value: Any) -> Any:
    if callable(value) and not isinstance(value, jinja2.Undefined):
        raise jinja2.UndefinedError(f"there is no field {getattr(value, '__name__', '')!r}")
    return as_text(value) if isinstance(value, dict | list) else value


_TEMPLATES = _Templates(undefined=jinja2.StrictUndefined, finalize=_printed)
# Jinja's own names, such as `range`, would hide that a task's field by that name is missing.
_TEMPLATES.globals.clear()


class PromptGenerator(Asker):
    """Asks a model for each candidate. A cut-off, refused or empty reply is asked for again.

    `prompt` and `system` are Jinja templates over `task`, the task's fields and the values of
    `vary`; those values that neither names are sent as settings of the request. With `schema`,
    a Pydantic type, the reply is asked for as JSON and the candidate is of that type.
    """

    hone_role = "generator"

    def __init__(
        self,
        name: str,
        *,
        client: Client,
        prompt: str | None = None,
        prompt_file: File = None,
        system: str | None = None,
        schema: Any = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(name, client, options, Options)
        sources = {
            "system": self._text("system", system, None),
            "user": self._text("prompt", prompt, prompt_file) or "{{ task }}",
        }
        self._sources = {role: source for role, source in sources.items() if source}
        self.variables = {name for role in self._sources for name in self._variables(role)}
        if not self.variables and (slot := re.search(r"\{(\w+)\}", self._sources["user"])):
            raise ConfigError(
                f"{self._owner}: the prompt has {slot[0]}, which is sent as it is: "
                f"write {{{{ {slot[1]} }}}}"
            )
        self._type = schema
        try:
            self._schema = None if schema is None else TypeAdapter[Any](schema).json_schema()
        except (PydanticUserError, TypeError, NameError, KeyError, SyntaxError):
            raise ConfigError(
                f"{self._owner}: schema={schema!r}: make it a type that Pydantic can check"
            ) from None

    def __call__(self, task: Any, variation: Variation) -> Any | Awaitable[Any]:
        return self._ask(self._request_for(task, variation), self._read)

    def _variables(self, role: str) -> set[str]:
        try:
            return jinja2.meta.find_undeclared_variables(_TEMPLATES.parse(self._sources[role]))
        except jinja2.TemplateSyntaxError as error:
            setting = "prompt" if role == "user" else role
            raise ConfigError(
                f"{self._owner}: {setting}, line {error.lineno}: {error.message}"
            ) from None

    def _prompt_identity(self) -> Json:
        return [self._sources, self._schema]

    def _request_for(self, *arguments: Any) -> Request:
        if not arguments:
            return self._request({role: s + ORDINARY_TEXT for role, s in self._sources.items()})
        task, variation = as_json(arguments[0], hides=is_credential), arguments[1]
        params = as_json(variation.params, hides=None)  # A selector refuses secrets in `vary`.
        values = {"task": task} | (task if isinstance(task, dict) else {}) | params
        try:
            texts = {r: _TEMPLATES.from_string(s).render(values) for r, s in self._sources.items()}
        except jinja2.TemplateError as error:
            raise InputError(
                f"the prompt cannot be filled in: {error.message}; it can use {', '.join(values)}"
            ) from None
        unused = {name: value for name, value in params.items() if name not in self.variables}
        return self._request(texts, params=unused, draw=variation.seed)

    def _request(self, texts: Mapping[str, str], **fields: Any) -> Request:
        messages: list[Message] = [{"role": role, "content": text} for role, text in texts.items()]
        if self._schema is not None:
            # Some services only enforce a schema, without showing it to the model.
            messages[-1]["content"] += f"\n\nReply with JSON that fits: {dumps(self._schema)}"
        return Request(messages, self._schema, **fields)

    def _read(self, reply: Reply) -> Any:
        text = _THINKING.sub("", reply.text)
        if not text.strip():
            raise UnreadableReply("nothing but thinking")
        if self._type is None:
            # The first line may be code, which needs its indent.
            return re.sub(r"\A\s*\n|\A (?=\S)", "", text).rstrip()
        try:
            return TypeAdapter(self._type).validate_json(_FENCED.sub(r"\1", text.strip()))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "it"
            raise UnreadableReply(f"{place} does not fit the schema: {fault['msg']}") from None


def one_per_model(clients: Sequence[Client], **settings: Any) -> list[PromptGenerator]:
    """For `generate=`: a PromptGenerator with these settings for each client, named after its
    model. They run at once, and `n` defaults to one candidate from each."""
    if not isinstance(clients, list | tuple) or not clients:
        raise ConfigError("one_per_model: give a list of clients")
    models = [model_of(client) or "model" for client in clients]
    names = [m if models.count(m) == 1 else f"{m}_{n}" for n, m in enumerate(models, 1)]
    return [
        PromptGenerator(name, client=client, **settings)
        for name, client in zip(names, clients, strict=True)
    ]
