"""What a user's functions are given, and the records that they may return."""

import hashlib
import tempfile
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from hone_select.model.budget import Spend


@dataclass(frozen=True)
class Candidate:
    """One thing to choose from. Every gate, scorer and judge gets its own copy."""

    data: Any = None
    files: Mapping[str, Path] = field(default_factory=dict)
    _: KW_ONLY
    id: str = field(default="", compare=False)
    """Filled in for gates and scorers. A judge that compares candidates does not see it."""
    spent: Spend | None = field(default=None, compare=False)
    """What generating it took. Filled in only for a gate that asks, such as `expression`."""


@dataclass(frozen=True)
class Variation:
    """What makes one generator call differ from the others."""

    index: int
    seed: int
    params: Mapping[str, Any]

    @cached_property
    def workdir(self) -> Path:
        """A fresh folder. It is removed once the files that the generator returned are kept."""
        return Path(tempfile.mkdtemp(prefix="hone-select-"))


def variation_seed(run_seed: int, index: int) -> int:
    """31 bits, which every model service and random number generator accepts."""
    return int.from_bytes(hashlib.sha256(f"{run_seed}:{index}".encode()).digest()[:4]) >> 1


@dataclass(frozen=True)
class Score:
    """A scorer's answer, on its own scale. A `value` of None is a missing score, never 0."""

    value: float | None
    _: KW_ONLY
    error: str | None = None
    reason: str | None = None
    confidence: float | None = None


@dataclass(frozen=True)
class Verdict:
    """A gate's answer with its reason."""

    passed: bool
    reason: str | None = None

    def __bool__(self) -> bool:
        return bool(self.passed)


@dataclass(frozen=True)
class Preference:
    """A judge's choice with its reason: "first", "second" or "tie", or a position in a list."""

    winner: str | int
    reason: str | None = None
