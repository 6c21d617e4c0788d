"""Reads the text files that users write: configs, rubrics, prompts, tasks and labels."""

import os
from pathlib import Path

from hone_select.errors import ConfigError, HoneSelectError


def read_text(path: str | os.PathLike[str], fault: type[HoneSelectError] = ConfigError) -> str:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise fault(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line, cause = error.object.count(b"\n", 0, error.start) + 1, "this is not UTF-8 text"
    else:
        if (null := text.find("\0")) < 0:
            return text
        line, cause = text.count("\n", 0, null) + 1, "it holds a zero byte"
    raise fault(f'{path}, line {line}: {cause}: save it as UTF-8 ("CSV UTF-8" in a spreadsheet)')
