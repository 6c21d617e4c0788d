"""Candidates' files, kept read-only under the digest of their bytes."""

import hashlib
import re
import shutil
import tempfile
from pathlib import Path

from hone_select.errors import InputError, StoreError


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class KeptFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def keep(self, source: Path) -> str:
        """Copy a file in, and return the name that it has here."""
        if not source.is_file():
            raise InputError(f"{source} is not a file")
        if source.parent == self.folder:
            return source.name
        extension = re.search(r"(\.tar)?(\.[A-Za-z0-9]{1,16})?$", source.name)
        assert extension is not None
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix="incoming-", dir=self.folder) as incoming:
                # The copy is what gets named, in case the source is still changing.
                copy = Path(shutil.copyfile(source, Path(incoming, "copy")))
                name = file_digest(copy) + extension[0]
                copy.chmod(0o444)
                copy.replace(self.folder / name)
        except OSError as error:
            raise StoreError(
                f"could not keep {source} in {self.folder}: {error.strerror}"
            ) from None
        return name
