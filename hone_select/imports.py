"""Imports what `module:name` or `file.py:name` refers to."""

import importlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from hone_select.calls.retry import describe
from hone_select.errors import ConfigError, HoneSelectError
from hone_select.model.record import suggest


def load_object(reference: str, folder: Path) -> Any:
    """What `module:name` or `file.py:name` refers to, looked for from `folder`."""
    source, name = split_reference(reference)
    if not name:
        raise ConfigError(f"{reference!r} names no function: write module:name or file.py:name")
    module = load_module(source, folder)
    if not hasattr(module, name):
        public = (key for key in vars(module) if not key.startswith("_"))
        raise ConfigError(f"{source} has no {name!r}: {suggest(name, public)}")
    return getattr(module, name)


def split_reference(reference: str) -> tuple[str, str]:
    source, colon, name = reference.rpartition(":")
    return (source, name) if colon and name.isidentifier() else (reference, "")


def load_module(source: str, folder: Path) -> ModuleType:
    path = (folder / source).resolve()
    is_file = source.endswith(".py")
    if is_file and not path.is_file():
        raise ConfigError(f"{source}: there is no such file in {folder}")
    _add_to_path(folder)
    try:
        return _file_module(path) if is_file else importlib.import_module(source)
    except HoneSelectError:
        raise
    except (Exception, SystemExit) as error:  # noqa: BLE001 - importing runs user code
        if isinstance(error, ModuleNotFoundError) and error.name == source:
            raise ConfigError(
                f"there is no module {source!r}: name a module, a .py file or a config file"
            ) from None
        own = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
        place = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
        raise ConfigError(f"{source} cannot be imported{place}: {describe(error)}") from None


def _add_to_path(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _file_module(path: Path) -> ModuleType:
    """Imported under the name that Python would give it, as stored data names its classes so."""
    root, parts = path.parent, [path.stem]
    while (root / "__init__.py").is_file():
        root, parts = root.parent, [root.name, *parts]
    _add_to_path(root)
    name = ".".join(parts)
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # From the source: cached bytecode misses an edit of the same size in the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module
