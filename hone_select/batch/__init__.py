"""Many selections from one file of tasks. Start with `run_batch`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hone_select.batch.start import run_batch
    from hone_select.batch.summary import Summary

# Imported on first use, so that reading a file's rows does not load the engine.
_MODULES = {"run_batch": "start", "Summary": "summary"}
__all__ = ["Summary", "run_batch"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
