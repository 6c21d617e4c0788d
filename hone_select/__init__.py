"""Gated best-of-N selection as a Prefect subflow: gates reject, scores rank, a policy picks."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hone_select.assembly import Stage
    from hone_select.best_of import best_of_n
    from hone_select.calls.meter import report_usage
    from hone_select.calls.options import gate, generator, pairwise, scorer
    from hone_select.errors import (
        ConfigError,
        HoneSelectError,
        InputError,
        NoWinnerError,
        ServiceError,
        StoreError,
        TransientError,
    )
    from hone_select.model.budget import Budget
    from hone_select.model.candidate import Candidate, Preference, Score, Variation, Verdict
    from hone_select.result import Entry, Result, load
    from hone_select.selector import Selector

# Imported on first use, so that `hone-select explain` does not load the engine.
_MODULES = {
    "assembly": "Stage",
    "best_of": "best_of_n",
    "calls.meter": "report_usage",
    "calls.options": "gate generator pairwise scorer",
    "errors": "ConfigError HoneSelectError InputError NoWinnerError ServiceError StoreError "
    "TransientError",
    "model.budget": "Budget",
    "model.candidate": "Candidate Preference Score Variation Verdict",
    "result": "Entry Result load",
    "selector": "Selector",
}
__all__ = [
    "Budget", "Candidate", "ConfigError", "Entry", "HoneSelectError", "InputError",
    "NoWinnerError", "Preference", "Result", "Score", "Selector", "ServiceError", "Stage",
    "StoreError", "TransientError", "Variation", "Verdict", "best_of_n", "gate", "generator",
    "load", "pairwise", "report_usage", "scorer",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names.split():
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
