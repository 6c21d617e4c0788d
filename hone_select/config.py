"""A whole selector from a TOML or YAML file. Paths in it are relative to the file."""

import inspect
import reprlib
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from hone_select import commands, graders, judges
from hone_select.assembly import Stage
from hone_select.calls.options import Options, ScorerOptions, checked_options, with_options
from hone_select.errors import ConfigError
from hone_select.imports import load_object
from hone_select.model.budget import Budget, Caps
from hone_select.model.record import checked, suggest
from hone_select.model.settings import Role
from hone_select.selector import Selector
from hone_select.textfiles import read_text

Table = dict[str, Any]
_GRADERS = ("contains", "regex", "expression")
_PROVIDERS = {"openai": judges.OpenAIClient, "anthropic": judges.AnthropicClient}
_COMMANDS: dict[Role, Callable[..., Any]] = {
    "generator": commands.CommandGenerator,
    "gate": commands.CommandGate,
    "scorer": commands.CommandScorer,
}
_JUDGES: dict[Role, Callable[..., Any]] = {
    "gate": judges.GateJudge,
    "scorer": judges.ScoreJudge,
    "pairwise": judges.PairJudge,
    "list": judges.ListJudge,
}
_FLAGS = ("absent", "ignore_case", "weighted")
_PATHS = ("prompt_file", "rubric_file", "cwd")


def load_config(path: Path) -> Selector:
    """Raises ConfigError, naming the file and the place in it."""
    text = read_text(path)
    with _at(str(path)):
        try:
            is_toml = path.suffix.lower() == ".toml"
            # YAML 1.2, in which `dedup: off` is text and a repeated key is an error.
            settings = tomllib.loads(text) if is_toml else YAML(typ="safe", pure=True).load(text)
        except MarkedYAMLError as error:
            # Its own text quotes the line, which may hold a key.
            line = error.problem_mark.line + 1
            raise ConfigError(f"line {line}: {error.problem.partition(' with value')[0]}") from None
        except (YAMLError, ValueError, RecursionError) as error:
            raise ConfigError(str(error).splitlines()[0]) from None
        if not settings:
            raise ConfigError("it is empty: declare a selector in it")
        settings = {"name": path.stem} | _table(settings)
        return _Config(path.absolute().parent, settings.pop("models", {})).selector(settings)


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{place}: {error}") from None


def _table(value: Any) -> Table:
    if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
        raise ConfigError(f"{reprlib.repr(value)} is no table: write settings as names and values")
    return {key: item for key, item in value.items() if item is not None}


def _each(setting: str, value: Any, build: Callable[[Any], list[Any]]) -> list[Any]:
    """A single entry may stand without its list."""
    built = []
    for number, entry in enumerate(value if isinstance(value, list) else [value], 1):
        with _at(f"{setting} {number}" if isinstance(value, list) else setting):
            built += build(entry)
    return built


def _call(kind: Callable[..., Any], *arguments: Any, **settings: Any) -> Any:
    own = inspect.signature(kind).parameters.values()
    known = [p.name for p in own if p.kind is p.KEYWORD_ONLY and p.name != "client"]
    known += ScorerOptions.__annotations__
    for name in settings.keys() - {*known, "client"}:
        raise ConfigError(f"{name}: no such setting; {suggest(name, known)}")
    return kind(*arguments, **settings)


class _Config:
    def __init__(self, folder: Path, models: Any) -> None:
        self._folder = folder
        with _at("models"):
            self._models = _table(models)

    def selector(self, settings: Table) -> Selector:
        judge: Role = "list" if settings.get("policy") == "judge_pick" else "pairwise"
        builders: dict[str, Callable[[Any], list[Any]]] = {
            "generate": lambda entry: self._components("generator", entry),
            "gates": lambda entry: self._components("gate", entry),
            "stages": lambda entry: [self._stage(entry)],
            "before": lambda entry: [self._load(entry)],
            "after": lambda entry: [self._load(entry)],
        }
        single: dict[str, Callable[[Any], Any]] = {
            "pairwise": lambda entry: self._component(judge, entry),
            "dedup": self._dedup,
            "input_schema": self._load,
            "output_schema": self._load,
            "budget": lambda caps: Budget(**dict(checked(Caps, "Budget", _table(caps)))),
        }
        for setting, value in settings.items():
            if setting in builders:
                settings[setting] = _each(setting, value, builders[setting])
            elif setting in single:
                with _at(setting):
                    settings[setting] = single[setting](value)
        return Selector(**settings)

    def _load(self, reference: Any) -> Any:
        if not isinstance(reference, str):
            raise ConfigError(f"{reprlib.repr(reference)}: write module:name or file.py:name")
        return load_object(reference, self._folder)

    def _dedup(self, entry: Any) -> Any:
        is_embedder = isinstance(entry, dict) or ":" in str(entry)
        return self._component("embedder", entry) if is_embedder else entry

    def _stage(self, entry: Any) -> Stage:
        cut, known = _table(entry), ("scorers", "keep_top", "keep_margin")
        for name in cut.keys() - known:
            raise ConfigError(f"{name}: no such setting of a stage; {suggest(name, known)}")
        listed = cut.pop("scorers", [])
        return Stage(_each("scorers", listed, lambda one: self._components("scorer", one)), **cut)

    def _components(self, role: Role, entry: Any) -> list[Any]:
        """An entry that lists several models is one component for each."""
        if not isinstance(entry, dict) or not isinstance(entry.get("model"), list):
            return [self._component(role, entry)]
        prefix = f"{entry['name']}_" if "name" in entry else ""
        return [
            self._component(role, entry | {"model": model, "name": f"{prefix}{model}"})
            for model in entry["model"]
        ]

    def _component(self, role: Role, entry: Any) -> Any:
        settings = self._settings({"function": entry} if isinstance(entry, str) else entry)
        kinds = ["function", *["command"] * (role in _COMMANDS), *_GRADERS * (role == "gate")]
        given = [kind for kind in kinds if kind in settings]
        if len(given) > 1:
            raise ConfigError(f"it has both {given[0]} and {given[1]}: give each its own entry")
        if not given and "model" not in settings:
            raise ConfigError(f"say what it is, with one of {', '.join(kinds)} or model")
        if not given:
            return self._asker(role, settings)
        kind, value = given[0], settings.pop(given[0])
        if kind in _GRADERS:
            return _call(getattr(graders, kind), value, **settings)
        if kind == "command":
            settings.setdefault("cwd", self._folder)
            return _call(_COMMANDS[role], _name(settings), value, **settings)
        if not callable(function := self._load(value)):
            raise ConfigError(f"{value} is a {type(function).__name__}: name a function")
        options = checked_options(value, settings, ScorerOptions if role == "scorer" else Options)
        return with_options(function, options) if options else function

    def _settings(self, entry: Any) -> Table:
        settings = _table(entry)
        for name, value in settings.items():
            if name in _FLAGS and not isinstance(value, bool):
                raise ConfigError(f"{name}={value!r}: make it true or false")
            if name == "version" and isinstance(value, float):  # 1.10 would be taken for 1.1.
                raise ConfigError(f"version={value}: put it in quotes")
            if name in _PATHS:
                settings[name] = self._folder / Path(str(value)).expanduser()
        if "schema" in settings:
            settings["schema"] = self._load(settings["schema"])
        return settings

    def _asker(self, role: Role, settings: Table) -> Any:
        name = str(settings.pop("model"))
        if name not in self._models:
            raise ConfigError(f"model={name!r} is not under models: {suggest(name, self._models)}")
        with _at(f"models.{name}"):
            client = self._client(
                _table(self._models[name]), settings if role == "embedder" else None
            )
        if role == "embedder":
            return client
        kind = judges.PromptGenerator if role == "generator" else _JUDGES[role]
        return _call(kind, _name(settings, name), **settings | {"client": client})

    def _client(self, model: Table, embedder_options: Table | None) -> Any:
        if "function" in model:
            for name in model.keys() - {"function"}:
                raise ConfigError(f"{name} would not reach the function: set it in its own code")
            return self._load(model["function"])
        if "api_key" in model:
            raise ConfigError("a key does not belong in a file: name its variable in api_key_env")
        if "model" not in model:
            raise ConfigError("model is missing: give the name that the service knows it by")
        if (provider := str(model.pop("provider", "openai"))) not in _PROVIDERS:
            raise ConfigError(
                f"provider={provider!r}: write anthropic, or openai for any server with its API"
            )
        if embedder_options is None:
            return _PROVIDERS[provider](**model)
        if provider != "openai":
            raise ConfigError(f"{provider} offers no embeddings: name another model for dedup")
        return judges.OpenAIEmbedder(**model | embedder_options)


def _name(settings: Table, default: str | None = None) -> Any:
    if (name := settings.pop("name", default)) is None:
        raise ConfigError("name is missing: add what reports and weights should call it")
    return name
