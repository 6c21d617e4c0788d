"""Ready-made gates that need no model."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Unpack

from hone_select.calls.options import Options, checked_options, with_options
from hone_select.errors import ConfigError, InputError
from hone_select.model.budget import Spend
from hone_select.model.candidate import Candidate, Verdict
from hone_select.model.record import suggest
from hone_select.model.values import Json, as_json, as_text

__all__ = ["contains", "expression", "regex"]

Gate = Callable[[Candidate], Verdict]
_SPEND_NAMES = {"calls", "seconds"}
_STRING_OR_SIZE = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\bsize(?=\s*\()""")


def contains(
    text: str,
    *,
    ignore_case: bool = False,
    absent: bool = False,
    name: str | None = None,
    **options: Unpack[Options],
) -> Gate:
    """Passes a candidate that holds the text or, with `absent`, one that does not."""
    if not isinstance(text, str) or not text:
        raise ConfigError(f"contains({text!r}): give the text to look for")
    pattern = re.compile(re.escape(text), re.IGNORECASE if ignore_case else 0)
    return _search("contains", pattern, repr(text), absent, _declared("contains", name, options))


def regex(
    pattern: str | re.Pattern[str],
    *,
    absent: bool = False,
    name: str | None = None,
    **options: Unpack[Options],
) -> Gate:
    """Passes a candidate in which the pattern is found or, with `absent`, is not."""
    try:
        compiled = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise ConfigError(f"regex({pattern!r}): {error}; correct the pattern") from None
    return _search(
        "regex", compiled, f"/{compiled.pattern}/", absent, _declared("regex", name, options)
    )


def _declared(kind: str, name: str | None, options: Options) -> dict[str, Any]:
    return checked_options(kind, {**options, "name": name} if name else options)


def _search(
    kind: str, pattern: re.Pattern[str], shown: str, absent: bool, options: dict[str, Any]
) -> Gate:
    def search(candidate: Candidate) -> Verdict:
        if any(map(pattern.search, _texts(_output(candidate)))) != absent:
            return Verdict(True)
        return Verdict(False, f"{shown} is {'present' if absent else 'not found'}")

    search.__name__ = kind
    return with_options(search, options)


def expression(source: str, *, name: str | None = None, **options: Unpack[Options]) -> Gate:
    """Passes a candidate for which a CEL expression is true.

    It can use `output`, and what generating the candidate took: `seconds`, and `calls` as
    reported through `report_usage`, or else 1.
    """
    try:
        import cel
    except ImportError:
        raise ConfigError("expression() needs the extra: hone-select[cel]") from None
    try:
        # The library's own size() counts bytes, where CEL counts characters.
        program = cel.compile(_STRING_OR_SIZE.sub(lambda found: found[1] or "characters", source))
    except (ValueError, TypeError) as error:
        raise ConfigError(f"expression({source!r}): {error}") from None
    variables = set(program.variables())
    # Macros such as all(x, ...) bring names of their own, and types are names too.
    own = {
        *re.findall(r"\.\w+\(\s*(\w+)\s*,", source),
        *["int", "uint", "double", "bool", "string", "bytes", "list", "map"],
    }
    for unknown in variables - own - {"output", *_SPEND_NAMES}:
        remedy = suggest(unknown, ["output", *sorted(_SPEND_NAMES)])
        raise ConfigError(f"expression({source!r}): {unknown!r} is unknown; {remedy}")

    def expression(candidate: Candidate) -> Verdict:
        spent = candidate.spent or Spend(calls=1)
        values = {
            "output": _output(candidate),
            "calls": spent.calls,
            "seconds": float(spent.seconds),
        }
        holds = program.execute(values | {"characters": len})
        if not isinstance(holds, bool):
            raise InputError(f"{source} gave {holds!r}, not true or false")
        return Verdict(holds, None if holds else f"{source} is false")

    declared = _declared("expression", name, options)
    return with_options(expression, declared | {"reads_spend": bool(variables & _SPEND_NAMES)})


def _texts(output: Json, *, is_whole: bool = True) -> Iterator[str]:
    """JSON alone would not do: it escapes quotes and line breaks."""
    if is_whole or isinstance(output, str):
        yield as_text(output, indent=None)
    if isinstance(output, dict | list):
        for part in output.values() if isinstance(output, dict) else output:
            yield from _texts(part, is_whole=False)


def _output(candidate: Candidate) -> Any:
    data = candidate.data
    if isinstance(data, Path):
        data = data.read_bytes()
    return data.decode() if isinstance(data, bytes) else as_json(data, hides=None)
