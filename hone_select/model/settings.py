"""A selector without its code: all that a decision depends on besides the evidence."""

import math
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from hone_select.model.budget import Caps
from hone_select.model.record import Record, suggest
from hone_select.model.values import Json, native

MAX_CANDIDATES = 100_000
# Names under which the engine records evidence of its own.
GIVEN = "given"
PERSON = "person"
OUTPUT_SCHEMA = "output_schema"

Role = Literal["generator", "gate", "scorer", "pairwise", "list", "embedder"]
Policy = Literal["argmax", "first_above", "pairwise_tournament", "judge_pick", "cheapest_passing"]
Missing = Literal["renormalize", "reject", "zero"]
Fallback = Literal["none", "best_rejected", "first_valid"]
Scale = tuple[float, float] | Literal["relative", "raw"]

Name = Annotated[str, Field(min_length=1, max_length=200)]
Count = Annotated[int, BeforeValidator(native), Field(ge=1, strict=True)]
Amount = Annotated[float, BeforeValidator(native), Field(ge=0, strict=True)]
Share = Annotated[Amount, Field(le=1)]
Seconds = Annotated[Amount, Field(gt=0)]


class Spec(Record):
    """What is known of one generator, gate, scorer or judge."""

    name: Name
    version: str | None = Field(None, coerce_numbers_to_str=True)
    cost: Amount = 0
    usd: Amount | None = None
    model: str | None = None
    family: str | None = None
    retries: int = Field(2, ge=0, le=100, strict=True)
    timeout_seconds: Seconds | None = None
    concurrency: Annotated[Count, Field(le=1024)] = 1
    resource: Name | None = None
    global_limit: Name | None = None
    scale: Scale = (0, 1)
    samples: Annotated[Count, Field(le=1000)] = 1
    remote: bool = False
    """It calls a model on another machine."""
    reads_spend: bool = False
    """A gate that judges what generating a candidate took, so copies can differ."""
    code: str = ""
    """A short digest of its own code."""

    @property
    def identity(self) -> tuple[object, ...]:
        """What its answers depend on."""
        return self.name, self.version, self.model, self.scale, self.code

    @field_validator("scale", mode="before")
    @classmethod
    def _has_two_ends(cls, scale: Any) -> Any:
        if isinstance(scale, str) and scale in ("relative", "raw"):
            return scale
        if not isinstance(scale, tuple | list) or len(scale) != 2 or scale[0] == scale[1]:
            raise ValueError("give (worst, best) as two different numbers, or 'relative'")
        return scale


class StageSettings(Record):
    scorers: tuple[Spec, ...]
    keep_top: Count | None = None
    keep_margin: Share | None = None


class Settings(Record):
    name: Name
    generators: tuple[Spec, ...] = ()
    n: Annotated[Count, Field(le=MAX_CANDIDATES)] = 3
    vary: dict[str, Annotated[list[Json], Field(min_length=1)]] = {}
    fail_count: Count | None = None
    dedup: Literal["exact", "off"] = "exact"
    embedder: Spec | None = None
    similarity: Share = 0.95
    gates: tuple[Spec, ...] = ()
    stages: tuple[StageSettings, ...] = ()
    weights: dict[str, Amount] = {}
    missing: Missing = "renormalize"
    floor: Share | dict[str, Share] | None = None
    pairwise: Spec | None = None
    tie_margin: Share = 0
    min_confidence: Share | None = None
    ask_person_seconds: Seconds | None = None
    policy: Policy = "argmax"
    threshold: float | None = Field(None, strict=True)
    fallback: Fallback = "none"
    budget: Caps = Caps()
    local_only: bool = Field(False, strict=True)

    @cached_property
    def scorers(self) -> dict[str, Spec]:
        return {spec.name: spec for stage in self.stages for spec in stage.scorers}

    @cached_property
    def specs(self) -> tuple[Spec, ...]:
        scorers = (spec for stage in self.stages for spec in stage.scorers)
        every = (*self.generators, self.embedder, *self.gates, *scorers, self.pairwise)
        return tuple(spec for spec in every if spec is not None)

    @cached_property
    def makers(self) -> frozenset[str]:
        """The names under which candidates are recorded."""
        return frozenset([GIVEN, *(spec.name for spec in self.generators)])

    def weight_of(self, scorer: str) -> float:
        return self.weights.get(scorer, 1)

    def weights_through(self, level: int) -> dict[str, float]:
        """The scorers that count toward the total at a stage, numbered from 0."""
        names = (spec.name for stage in self.stages[: level + 1] for spec in stage.scorers)
        return {name: self.weight_of(name) for name in names if self.weight_of(name) > 0}

    def floor_of(self, scorer: str) -> float | None:
        return self.floor.get(scorer) if isinstance(self.floor, dict) else self.floor

    def generator_of(self, index: int) -> Spec:
        return self.generators[index % len(self.generators)]

    def params_of(self, index: int) -> dict[str, Json]:
        """Each generator cycles through the product of `vary`, the last name changing fastest."""
        position, params = index // len(self.generators), {}
        for name, values in reversed(self.vary.items()):
            position, choice = divmod(position, len(values))
            params[name] = values[choice]
        return dict(reversed(params.items()))

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        self._check_names()
        self._check_stages()
        self._check_policy()
        return self

    def _check_names(self) -> None:
        names = [GIVEN, PERSON, *(spec.name for spec in self.specs)]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(
                    f"name={name!r} is already taken: give each component its own, "
                    "as in @scorer(name=...)"
                )
        floors = self.floor if isinstance(self.floor, dict) else {}
        for setting, by_scorer in (("weights", self.weights), ("floor", floors)):
            for name in by_scorer.keys() - self.scorers.keys():
                raise ValueError(
                    f"{setting} names {name!r}, which is no scorer: {suggest(name, self.scorers)}"
                )
        if self.n < len(self.generators):
            raise ValueError(
                f"n={self.n} would leave some of the {len(self.generators)} generators out: "
                f"make it at least {len(self.generators)}"
            )

    def _check_stages(self) -> None:
        for level, stage in enumerate(self.stages):
            if not stage.scorers:
                raise ValueError(f"stages.{level} has no scorers: give it at least one")
            if stage.keep_margin is not None and stage.keep_top is None:
                raise ValueError(
                    f"stages.{level}.keep_margin={stage.keep_margin} widens a cut: set keep_top too"
                )
            ranks = stage.keep_top is not None or level == len(self.stages) - 1
            if ranks and not 0 < sum(self.weights_through(level).values()) < math.inf:
                raise ValueError(
                    f"weights={self.weights} leaves stages.{level} nothing to rank by: "
                    "give one of its scorers a weight above 0"
                )
        for name, spec in self.scorers.items():
            if spec.scale == "raw" and len(self.scorers) > 1:
                raise ValueError(
                    f"scale='raw' of {name!r} cannot be averaged with other scorers: "
                    "give it (worst, best) or 'relative'"
                )
            limits = {"floor": self.floor_of(name), "threshold": self.threshold}
            for setting, limit in limits.items():
                if spec.scale == "relative" and limit is not None:
                    raise ValueError(
                        f"{setting}={limit} means nothing on the relative scale of {name!r}: "
                        "give that scorer scale=(worst, best)"
                    )

    def _check_policy(self) -> None:
        policy = f"policy={self.policy!r}"
        if self.policy in ("pairwise_tournament", "judge_pick") and self.pairwise is None:
            raise ValueError(f"{policy} needs a judge: set pairwise=")
        if self.policy == "cheapest_passing" and self.pairwise is not None:
            raise ValueError(f"{policy} never asks {self.pairwise.name!r}: remove pairwise=")
        if self.policy != "first_above":
            if self.threshold is not None:
                raise ValueError(
                    f"threshold={self.threshold} does nothing under {policy}: "
                    "set policy='first_above', or use floor= to reject low scores"
                )
            return
        if (self.threshold is None) == bool(self.stages):
            raise ValueError(
                f"{policy} with threshold={self.threshold}: set both threshold and stages, "
                "or neither to take the first candidate that passes the gates"
            )
        is_raw = any(spec.scale == "raw" for spec in self.scorers.values())
        if self.threshold is not None and not is_raw and not 0 <= self.threshold <= 1:
            raise ValueError(f"threshold={self.threshold}: make it a total, from 0 to 1")
        for level, stage in enumerate(self.stages):
            if stage.keep_top is not None:
                raise ValueError(
                    f"stages.{level}.keep_top={stage.keep_top} needs the whole pool, which "
                    f"{policy} never makes: remove keep_top"
                )
        if self.embedder is not None:
            raise ValueError(f"{policy} never makes the whole pool to compare: use dedup='exact'")
