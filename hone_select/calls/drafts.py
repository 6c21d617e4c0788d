"""Between what a generator returned and the candidate on record."""

import reprlib
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from hone_select.errors import InputError
from hone_select.model.candidate import Candidate
from hone_select.model.evidence import Draft
from hone_select.model.values import Encoder, Json, digest, tagged
from hone_select.store.files import KeptFiles


class _CandidateEncoder(Encoder):
    """Keeps every file that the data points to, since the generator may overwrite it next."""

    def __init__(self, kept: KeptFiles, files: dict[str, str]) -> None:
        super().__init__()
        self._kept, self.files = kept, files

    def path(self, value: Path, key: str) -> Json:
        if not value.is_file():
            return super().path(value, key)
        name = self._kept.keep(value)
        if name not in self.files.values():
            label = key if key.isprintable() else "file"
            taken = sum(other.startswith(label) for other in self.files)
            self.files[f"{label}{taken + 1}" if label in self.files else label] = name
        return tagged("file", name)


def draft_of(returned: Any, kept: KeptFiles) -> Draft:
    """Snapshot a candidate. Raises InputError if it is none, or cannot be recorded."""
    data, named = (
        (returned.data, returned.files) if isinstance(returned, Candidate) else (returned, {})
    )
    if data is None and not named:
        raise InputError("returned None, not a candidate")
    if not isinstance(named, Mapping) or not all(
        isinstance(key, str) and key.isprintable() for key in named
    ):
        raise InputError(f"files={reprlib.repr(named)}: make it a dict from names to paths")
    if isinstance(data, PurePath) and not Path(data).is_file():
        raise InputError(f"{data} is not a file")
    encoder = _CandidateEncoder(kept, {key: kept.keep(Path(path)) for key, path in named.items()})
    encoded = encoder.encode(data)
    # A kept file is named after its bytes, so the id covers them.
    return {"id": digest([encoded, encoder.files]), "data": encoded, "files": encoder.files}
