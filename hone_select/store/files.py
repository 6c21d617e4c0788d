"""Candidates' files, kept read-only under the digest of their bytes."""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hone_select.errors import InputError, StoreError

KEPT_NAME = re.compile(r"[0-9a-f]{64}(?:\.tar)?(?:\.[A-Za-z0-9]{1,16})?")
INCOMING = "incoming-"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class KeptFiles:
    """One run's use of the folder.

    A file is in use before the store says so. So that `prune` spares it, the run shares a lock
    on the folder from its first file on, and renews the time of each file that it takes.
    """

    def __init__(self, folder: Path) -> None:
        """Raises StoreError if it is plain already that no file could be kept."""
        nearest = next(place for place in (folder, *folder.parents) if os.access(place, os.F_OK))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise StoreError(
                f"files cannot be kept in {folder}, as {nearest} is read-only or not a folder: "
                "make it writable, or name another folder with HONE_SELECT_FILES"
            )
        self.folder = folder
        self.failure: StoreError | None = None
        """Why some files are in a temporary folder instead."""
        self._spare: Path | None = None
        self._unlock: Callable[[], object] | None = None
        self._lock = threading.Lock()

    def keep(self, source: Path) -> str:
        """Copy a file in, and return its name here, or its whole path if it went elsewhere."""
        if not source.is_file():
            raise InputError(f"{source} is not a file")
        if source.parent == self.folder and self.has(source.name):
            return source.name
        try:
            self._claim()
            return _copy(source, self.folder).name
        except OSError as error:
            fault = f"could not keep {source} in {self.folder} ({error.strerror})"
        # It has been paid for, and the generator's own copy will not last.
        try:
            self._spare = self._spare or Path(tempfile.mkdtemp(prefix="hone-select-unkept-"))
            copy = _copy(source, self._spare)
        except OSError:
            raise StoreError(fault) from None
        self.failure = StoreError(f"{fault}, so it is in {self._spare}: save what you need")
        return str(copy)

    def has(self, name: str) -> bool:
        """If so, it stays for as long as this run needs it."""
        with suppress(OSError):  # Another user's file cannot be touched, but can still be read.
            self._claim()
            os.utime(self.folder / name)
        return (self.folder / name).is_file()

    def release(self) -> None:
        """Call once the store knows of the run's files."""
        with self._lock:
            if self._unlock is not None:
                self._unlock()
            self._unlock = None

    def _claim(self) -> None:
        with self._lock:
            if self._unlock is None:
                self.folder.mkdir(parents=True, exist_ok=True)
                handle = os.open(self.folder, os.O_RDONLY)
                self._unlock = weakref.finalize(self, os.close, handle)
                with suppress(OSError):  # Without locks, `prune` takes the folder to be in use.
                    fcntl.flock(handle, fcntl.LOCK_SH)


def _copy(source: Path, folder: Path) -> Path:
    extension = re.search(r"(\.tar)?(\.[A-Za-z0-9]{1,16})?$", source.name)
    assert extension is not None
    with tempfile.TemporaryDirectory(prefix=INCOMING, dir=folder) as incoming:
        # The copy is what gets named, in case the source is still changing.
        copy = Path(shutil.copyfile(source, Path(incoming, "copy")))
        copy.chmod(0o444)
        return copy.replace(folder / (file_digest(copy) + extension[0]))


@contextmanager
def alone_in(folder: Path) -> Iterator[bool]:
    """Whether no run is using the folder. If none is, none can start to until this ends."""
    if not folder.is_dir():
        yield True
        return
    handle = os.open(folder, os.O_RDONLY)
    try:
        is_alone = False
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_alone = True
        yield is_alone
    finally:
        os.close(handle)
