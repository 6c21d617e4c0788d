"""Reads the rows of a JSONL, JSON or CSV file, as people and spreadsheets save them."""

import csv
import io
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from hone_select.errors import InputError
from hone_select.model.values import Json
from hone_select.model.wording import clipped, counted
from hone_select.textfiles import read_text

Row = tuple[int, Json]
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_FIRST_ROWS = 20
_QUOTED = re.compile(r'"[^"]*"')
# Files joined with `cat` have a byte-order mark in the middle.
_GAP = re.compile(r"[\s\ufeff]*")


class _LineError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


def read_rows(path: str | os.PathLike[str]) -> Iterator[Row]:
    """The line number and value of each row, or an InputError that names the line and cause.

    A CSV row is a dict from the header's names to text: nothing is turned into a number.
    """
    path = Path(path)
    readers = {".jsonl": _json_lines, ".ndjson": _json_lines, ".json": _json_list}
    reader = _csv_rows if is_table(path) else readers.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path}: its format is unknown: save it as .jsonl, .json or .csv")
    try:
        yield from reader(read_text(path, InputError))
    except _LineError as error:
        raise InputError(f"{path}, {error}") from None


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _object(pairs: list[tuple[str, Json]]) -> Json:
    if len(members := dict(pairs)) < len(pairs):
        name = Counter(name for name, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {clipped(name, 40)!r} appears twice; keep one")
    return members


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is no JSON value; write null, or put it in quotes")


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_refuse_constant)


class _JsonText:
    """Takes one value after another, and knows the line that it is on."""

    def __init__(self, text: str) -> None:
        self._text, self._position, self.line = text, 0, 1
        self._move_to(0)

    @property
    def next(self) -> str:
        return self._text[self._position : self._position + 1]

    def skip(self, mark: str) -> bool:
        if found := self.next == mark:
            self._move_to(self._position + 1)
        return found

    def take(self) -> Row:
        line = self.line
        try:
            value, end = _DECODER.raw_decode(self._text, self._position)
        except json.JSONDecodeError as error:
            fault = error.msg.removesuffix(" at").removesuffix(" starting").lower()
            place = f"line {error.lineno}, " * (error.lineno != line) + f"column {error.colno}"
            remedy = "text and keys go in straight double quotes"
            raise _LineError(
                line, f"this is not valid JSON ({fault} at {place}): {remedy}"
            ) from None
        except RecursionError:
            raise _LineError(line, "it is nested too deeply: flatten it") from None
        except ValueError as error:
            raise _LineError(line, str(error)) from None
        self._move_to(end)
        return line, value

    def _move_to(self, position: int) -> None:
        gap = _GAP.match(self._text, position)
        assert gap is not None
        self.line += self._text.count("\n", self._position, gap.end())
        self._position = gap.end()


def _json_lines(text: str) -> Iterator[Row]:
    source = _JsonText(text)
    first_line = source.line
    while source.next:
        line, value = source.take()
        if line == first_line and not source.next and isinstance(value, list):
            cause = "the whole file is one list: name it .json, or give each row its own line"
            raise _LineError(line, cause)
        if source.next and source.line == line:
            cause = f"{source.next!r} follows a whole value: write one JSON value on each line"
            raise _LineError(line, f"{cause}, with text in double quotes")
        yield line, value


def _json_list(text: str) -> Iterator[Row]:
    source = _JsonText(text)
    if not source.next:
        return
    if not source.skip("["):
        line, value = source.take()
        if not source.next and isinstance(value, dict) and list in map(type, value.values()):
            cause = "this object may be one row or hold them: make the file a list, as in [...]"
            raise _LineError(line, cause)
        yield from _json_lines(text)
        return
    while not source.skip("]"):
        line, value = source.take()
        if not source.skip(",") and source.next != "]":
            raise _LineError(line, "a comma or the closing ] must follow this row")
        yield line, value
    if source.next:
        raise _LineError(source.line, "more follows the list: join them, or name the file .jsonl")


def _csv_rows(text: str) -> Iterator[Row]:
    records = _records(text)
    if (first := next(records, None)) is None:
        return
    header_line, header = first
    names = _names(header_line, header)
    width = max(place for place, name in enumerate(names, 1) if name)
    for line, cells in records:
        if [cell.strip().lstrip("\ufeff") for cell in cells] == names:
            raise _LineError(line, "the header appears again: delete this line")
        is_early = line < header_line + _FIRST_ROWS
        if is_early and width == 1 and cells[0].lower() == "task" != names[0].lower():
            raise _LineError(line, "this looks like the header: delete the title above it")
        if len(cells) < width or any(cell.strip() for cell in cells[len(names) :]):
            raise _LineError(
                line,
                f"it has {counted(len(cells), 'cell')}, but the header on line {header_line} has "
                f"{width}: put cells that hold a separator in double quotes, and keep titles and "
                "notes out of the file",
            )
        row = {}
        for column, (name, cell) in enumerate(zip(names, cells, strict=False), 1):
            if name:
                row[name] = cell
            elif cell.strip():
                raise _LineError(
                    line,
                    f"column {column} has no name in the header on line {header_line}: name it, "
                    "or delete any title above the header",
                )
        yield line, row


def _names(line: int, header: list[str]) -> list[str]:
    names = [name.strip() for name in header]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise _LineError(line, f"two columns are called {clipped(name, 40)!r}: rename one")
    return names


def _records(text: str) -> Iterator[tuple[int, list[str]]]:
    """Those that are not blank, each with the line that it starts on."""
    if declared := re.match(r'"?sep=(.)"?\n', text):
        text = text[declared.end() - 1 :]
    if not (start := re.search(rf'^.*[^\s"{_DELIMITERS}]', text, re.MULTILINE)):
        return
    header_line = _line_at(text, start.start())
    header, *below = _QUOTED.sub('""', text[start.start() :]).split("\n")[:_FIRST_ROWS]
    delimiter = declared[1] if declared else _delimiter(header_line, header, below)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        skipinitialspace=f"{delimiter} " in header,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip(f" \t\n\xa0{_DELIMITERS}"):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        cause = 'a quoted cell is not closed properly: write a quote inside one as ""'
        raise _LineError(line, cause) from None


def _delimiter(line: int, header: str, below: list[str]) -> str:
    """From the header and the first rows, with what they quote taken out."""
    below = [row for row in below if row.strip()]

    def is_regular(mark: str, count: int) -> bool:
        return all(row.count(mark) == count for row in below)

    if header.strip().lower() == "task":
        return _NO_DELIMITER  # Where semicolons separate, a spreadsheet does not quote commas.
    if not (marks := [mark for mark in _DELIMITERS if mark in header]):
        for mark in _DELIMITERS[1:]:
            if len(below) > 1 and mark in below[0] and is_regular(mark, below[0].count(mark)):
                raise _LineError(
                    line,
                    f"this may be a title above columns that {mark!r} separates: delete it or, "
                    "if there is one column, put its cells in double quotes",
                )
        return ","
    fitting = [mark for mark in marks if len(marks) == 1 or is_regular(mark, header.count(mark))]
    if len(fitting) != 1:
        raise _LineError(
            line,
            f"either {marks[0]!r} or {marks[1]!r} may separate the columns: put names that hold "
            "one in double quotes",
        )
    return fitting[0]
