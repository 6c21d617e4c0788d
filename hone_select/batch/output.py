"""The output file: one line for each item, in input order, and never half-written."""

import csv
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from hone_select.batch.items import Item
from hone_select.errors import InputError
from hone_select.model.values import Json, as_json
from hone_select.result import Result

Line = dict[str, Json]
_WINNER_KEYS = ("id", "data", "files", "total")
_COLUMNS = ["task", "run_id", "status", *(f"winner_{key}" for key in _WINNER_KEYS), "reason"]
_KEYS = ["task", "run_id", "status", "winner", "reason", "warnings"]
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
# JSON allows these, but some readers end a line at them, and a terminal obeys others.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def line_of(item: Item, result: Result) -> Line:
    winner = result.winner and {
        "id": result.winner.id,
        "data": result.winner.readable_data,
        "files": {name: str(path) for name, path in result.winner.files.items()},
        "total": result.winner.total,
    }
    outcome = {"run_id": result.run_id, "status": result.status, "winner": winner}
    return line_without_run(item, "", result.reason) | outcome | {"warnings": result.warnings}


def line_without_run(item: Item, status: str, reason: str) -> Line:
    label = {} if item.id is None else {"id": _shown(item.id)}
    outcome = {"run_id": None, "status": status, "winner": None, "reason": reason}
    return label | {"task": _shown(item.task), **outcome, "warnings": []}


def _shown(value: object) -> Json:
    try:
        return as_json(value)
    except InputError:
        return None


def json_line(value: Json) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def check_output(path: Path, tasks: Path | None) -> None:
    """Only earlier results may be replaced, since the store can give those again."""
    if path.suffix.lower() not in (".jsonl", ".csv"):
        raise InputError(f"cannot write results to {path}: name a .jsonl or .csv file")
    try:
        if path.exists() and tasks is not None and path.samefile(tasks):
            raise InputError(f"{path} is the task file: name another file for the results")
        if path.exists() and not (path.is_file() and _holds_results(path)):
            raise InputError(
                f"{path} exists, and is not as a batch wrote it: move it, or name another file"
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"cannot write results to {path}: {error.strerror}") from None


def _holds_results(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        first = file.readline()
    try:
        if path.suffix.lower() == ".csv":
            names = next(csv.reader([first]))
        else:
            names = list(json.loads(first or "{}"))
    except (ValueError, TypeError, RecursionError, csv.Error):
        return False
    own = _COLUMNS if path.suffix.lower() == ".csv" else _KEYS
    return not first or names in (own, ["id", *own])


def write_output(path: Path, lines: Iterable[str], *, has_ids: bool) -> None:
    """`lines` are JSON texts. The file is replaced in one step."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    is_csv = path.suffix.lower() == ".csv"
    try:
        # Without a byte-order mark, Excel does not read a CSV file as UTF-8.
        encoding = "utf-8-sig" if is_csv else "utf-8"
        with draft.open("x", encoding=encoding, errors="backslashreplace", newline="") as file:
            if path.exists():
                shutil.copymode(path, draft)
            if is_csv:
                _write_csv(file, lines, ["id"] * has_ids + _COLUMNS)
            else:
                file.writelines(f"{line}\n" for line in lines)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(
            f"cannot write results to {path}: {error.strerror}. They are in the store: fix that, "
            "and run the batch again"
        ) from None
    finally:
        draft.unlink(missing_ok=True)


def _write_csv(file: IO[str], lines: Iterable[str], columns: list[str]) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    for line in map(json.loads, lines):
        line |= {f"winner_{key}": value for key, value in (line["winner"] or {}).items()}
        line["winner_files"] = line.get("winner_files") or None
        writer.writerow([_cell(line.get(column)) for column in columns])


def _cell(value: Json) -> str | float | None:
    if value is None or type(value) in (int, float):
        return value  # type: ignore[no-any-return]
    text = value if isinstance(value, str) else json_line(value)
    return f"'{text}" if _FORMULA.match(text) else text
