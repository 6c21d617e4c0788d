"""Finds the selector that a TARGET names: `module:name`, `file.py:name` or a config file."""

from pathlib import Path

from hone_select.errors import ConfigError
from hone_select.imports import load_module, split_reference
from hone_select.model.record import suggest
from hone_select.selector import Selector

CONFIG_SUFFIXES = (".toml", ".yaml", ".yml")


def load_selector(target: str) -> Selector:
    """The name may be left out where the module holds one selector."""
    if target.lower().endswith(CONFIG_SUFFIXES):
        from hone_select.config import load_config

        return load_config(Path(target))
    source, name = split_reference(target)
    module = load_module(source, Path.cwd())
    selectors = {key: value for key, value in vars(module).items() if isinstance(value, Selector)}
    if name in selectors or (not name and len(selectors) == 1):
        return selectors[name or next(iter(selectors))]
    if not name:
        raise ConfigError(f"name a selector, as in {source}:NAME; {suggest('', selectors)}")
    raise ConfigError(f"{source} has no Selector called {name!r}: {suggest(name, selectors)}")


def anchored(target: str) -> str:
    """The target with its file's path made absolute, so that it can be found from elsewhere."""
    source, name = split_reference(target)
    if not Path(source).is_file():
        return target
    return str(Path(source).resolve()) + (f":{name}" if name else "")
