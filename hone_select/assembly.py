"""From what a user passes to `Selector` to checked settings and components."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from hone_select.calls.component import Component, name_of
from hone_select.calls.fingerprint import fingerprint
from hone_select.calls.options import options_of, with_options
from hone_select.errors import ConfigError, InputError
from hone_select.model.budget import Budget
from hone_select.model.candidate import Candidate, Verdict
from hone_select.model.record import checked, suggest
from hone_select.model.secrets import is_credential
from hone_select.model.settings import OUTPUT_SCHEMA, Role, Settings, Spec
from hone_select.model.values import TaskEncoder, digest

Function = Callable[..., Any]
PLAIN_SETTINGS = (
    *("n", "fail_count", "similarity", "weights", "missing", "floor", "tie_margin"),
    *("min_confidence", "ask_person_seconds", "policy", "threshold", "fallback", "local_only"),
)
_OTHER_SETTINGS = (
    *("generate", "vary", "dedup", "gates", "stages", "pairwise", "budget"),
    *("before", "after", "input_schema", "output_schema"),
)
_HOW_CALLS_ARE_MADE = {
    "cost",
    "usd",
    "retries",
    "timeout_seconds",
    "concurrency",
    "resource",
    "global_limit",
}


@dataclass(frozen=True)
class Stage:
    """Scorers that are run on the same candidates, and the cut that follows.

    `keep_top` candidates go on; with `keep_margin`, so do those that close to the last of them.
    """

    scorers: Sequence[Function]
    keep_top: int | None = None
    _: KW_ONLY
    keep_margin: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "scorers", _functions("Stage", "scorers", self.scorers))


class Schema:
    """A Pydantic type to hold values to. Values are checked, never converted."""

    def __init__(self, owner: str, setting: str, kind: Any) -> None:
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(kind)
            self._adapter.rebuild(raise_errors=True)
        except (PydanticUserError, TypeError, NameError, KeyError, SyntaxError):
            raise ConfigError(
                f"{owner}: {setting}={reprlib.repr(kind)}: make it a type that Pydantic can check"
            ) from None

    def fault_in(self, value: Any) -> str | None:
        """What is wrong with the value, without quoting it. Text may hold JSON that fits."""
        try:
            self._adapter.validate_python(value)
        except ValidationError as error:
            faults = error.errors()
        else:
            return None
        if isinstance(value, str):
            try:
                self._adapter.validate_json(value)
            except ValidationError as error:
                faults = faults if error.errors()[0]["type"] == "json_invalid" else error.errors()
            else:
                return None
        places = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in faults[:5])
        return "; ".join(f"{place}: {message}" if place else message for place, message in places)


class Assembly:
    def __init__(self, name: str, choices: Mapping[str, Any]) -> None:
        self._owner = owner = f"Selector({name!r})"
        given = {setting: value for setting, value in choices.items() if value is not None}
        known = (*PLAIN_SETTINGS, *_OTHER_SETTINGS)
        for setting in choices.keys() - known:
            raise ConfigError(
                f"{owner}: {setting}={reprlib.repr(choices[setting])}: no such setting; "
                + suggest(setting, known)
            )
        self.components: dict[str, Component] = {}
        self.before = _functions(owner, "before", given.get("before", ()))
        self._before_when_built = [fingerprint(hook) for hook in self.before]
        self.after = _functions(owner, "after", given.get("after", ()))
        self.input_schema = self._schema(given, "input_schema")

        fields = {setting: given[setting] for setting in PLAIN_SETTINGS if setting in given}
        fields["name"] = name
        # Scorers claim their names first, since weights and floors refer to them.
        fields["stages"] = [self._stage(stage) for stage in self._stages(given.get("stages", ()))]
        fields["generators"] = self._add_all("generate", "generator", given.get("generate", ()))
        if len(fields["generators"]) > 1:
            fields.setdefault("n", len(fields["generators"]))
        fields["gates"] = self._gates(given)
        fields["vary"] = self._vary(given.get("vary", {}))
        if callable(dedup := given.get("dedup", "exact")):
            fields["embedder"] = self._add(dedup, "embedder")
        else:
            fields["dedup"] = dedup
        if "pairwise" in given:
            role: Role = "list" if given.get("policy") == "judge_pick" else "pairwise"
            (fields["pairwise"],) = self._add_all("pairwise", role, [given["pairwise"]])
        if "budget" in given:
            fields["budget"] = checked_budget(owner, given["budget"]).ledger.caps
        self.settings = checked(Settings, owner, fields)
        self._check_locality()
        if self.settings.budget.usd is not None:
            self.check_prices()

    @cached_property
    def fingerprint(self) -> str:
        specs = [spec.model_dump(exclude=_HOW_CALLS_ARE_MADE) for spec in self.settings.specs]
        cuts = [(s.keep_top, s.keep_margin, len(s.scorers)) for s in self.settings.stages]
        plain = self.settings.model_dump(include={*PLAIN_SETTINGS, "name", "vary", "dedup"})
        values = [component.values_when_built for component in self.components.values()]
        return digest([specs, cuts, plain, values, self._before_when_built])

    def check_ready(self, *, generating: bool) -> None:
        """Before anything is generated that a judge without its key could not then judge."""
        for component in self.components.values():
            if generating or component.role != "generator":
                component.check_ready()

    def check_prices(self) -> None:
        """A money cap cannot be held over a model whose price is unknown."""
        for component in self.components.values():
            spec, quote = component.spec, component.quote
            if spec.remote and spec.usd is None and (quote is None or quote() is None):
                raise ConfigError(
                    f"{self._owner}: the budget caps usd, but the price of {spec.name!r} "
                    f"(model={spec.model!r}) is unknown: give its client a price, or give it usd="
                )

    def _check_locality(self) -> None:
        for name, component in self.components.items():
            if self.settings.local_only and not component.is_local:
                raise ConfigError(
                    f"{self._owner}: local_only=True, but the client of {name!r} is not known to "
                    "be local: point it at a loopback address, or give it an attribute local=True"
                )

    def _schema(self, given: Mapping[str, Any], setting: str) -> Schema | None:
        return Schema(self._owner, setting, given[setting]) if setting in given else None

    def _gates(self, given: Mapping[str, Any]) -> list[Spec]:
        gates = _functions(self._owner, "gates", given.get("gates", ()))
        if schema := self._schema(given, "output_schema"):

            def fits(candidate: Candidate) -> Verdict:
                fault = schema.fault_in(candidate.data)
                return Verdict(fault is None, fault)

            gates = (with_options(fits, {"name": OUTPUT_SCHEMA}), *gates)
        return self._add_all("gates", "gate", gates)

    def _stages(self, stages: Any) -> Sequence[Stage]:
        stages = [stages] if isinstance(stages, Stage) else stages
        if not isinstance(stages, list | tuple) or not all(isinstance(s, Stage) for s in stages):
            raise ConfigError(
                f"{self._owner}: stages={reprlib.repr(stages)}: make it a list of Stage, "
                "as in stages=[Stage([my_scorer])]"
            )
        return stages

    def _stage(self, stage: Stage) -> dict[str, Any]:
        scorers = self._add_all("stages", "scorer", stage.scorers)
        return {"scorers": scorers, "keep_top": stage.keep_top, "keep_margin": stage.keep_margin}

    def _vary(self, vary: Any) -> Any:
        if not isinstance(vary, Mapping):
            return vary
        encoder = TaskEncoder(is_credential)
        try:
            encoded = {
                name: [encoder.encode(value, str(name)) for value in values]
                if isinstance(values, list | tuple | range) or hasattr(values, "tolist")
                else values
                for name, values in vary.items()
            }
        except InputError as error:
            raise ConfigError(f"{self._owner}: vary cannot be used: {error}") from None
        for name in encoder.secrets:
            raise ConfigError(
                f"{self._owner}: vary.{name} would be recorded: keep it in the generator's own code"
            )
        return encoded

    def _add_all(self, setting: str, role: Role, functions: Any) -> list[Spec]:
        return [self._add(one, role) for one in _functions(self._owner, setting, functions)]

    def _add(self, function: Function, role: Role) -> Spec:
        own_name = name_of(function)
        name = stem = own_name or role
        # Lambdas and closures from one factory are numbered; a scorer's name has to be meant.
        if "name" not in options_of(function) and (own_name is None or role != "scorer"):
            number = 1
            while name in self.components:
                number += 1
                name = f"{stem}_{number}"
        self.components[name] = Component(function, role, name)
        return self.components[name].spec


def checked_budget(owner: str, budget: Any) -> Budget:
    if not isinstance(budget, Budget):
        raise ConfigError(f"{owner}: budget={budget!r}: make it a Budget, as in Budget(cost=100)")
    return budget


def _functions(owner: str, setting: str, value: Any) -> tuple[Function, ...]:
    functions = tuple(value) if isinstance(value, list | tuple) else (value,)
    for function in functions:
        if not callable(function):
            raise ConfigError(
                f"{owner}: {setting}={reprlib.repr(function)}: give a function, "
                "not its name or its result"
            )
    return functions
