"""A candidate's data and files in a form that a page can hold."""

import base64
import mimetypes
import re
from pathlib import Path
from typing import Literal, NamedTuple

from rich.filesize import decimal

from hone_select.model.evidence import Draft
from hone_select.model.values import TAG, as_text
from hone_select.model.wording import counted
from hone_select.report.explanation import CandidateView

MOST_FILE_BYTES = 40_000_000
MOST_PAGE_BYTES = 60_000_000
MOST_CHARACTERS = 20_000
# What browsers can show. The system's own table of types differs from machine to machine.
_MEDIA = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".svg": "image/svg+xml",  # Inside <img>, it can neither run a script nor fetch anything.
    ".wav": "audio/wav",
    ".mp3": "audio/mpeg",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".flac": "audio/flac",
    ".m4a": "audio/mp4",
    ".mp4": "video/mp4",
    ".webm": "video/webm",
}
_TEXT = {".md", ".json", ".jsonl", ".yaml", ".yml", ".toml", ".sql", ".xml", ".js", ".ts", ".log"}
_SVG = re.compile(r"\s*(<\?xml[^>]*>\s*)?<svg\s[^>]*xmlns=")


class Exhibit(NamedTuple):
    kind: Literal["text", "media", "note"]
    content: str
    """For media, a data: URL."""
    caption: str = ""


class Gallery:
    """Embeds media until the page is full, so ask for the best candidates first."""

    def __init__(self) -> None:
        self._room = MOST_PAGE_BYTES

    def exhibits_of(self, candidate: CandidateView, draft: Draft) -> list[Exhibit]:
        files = [self._file(label, Path(path)) for label, path in candidate.files.items()]
        if candidate.data is None or candidate.data in candidate.files.values():
            return files
        text = as_text(candidate.data)
        if type(draft["data"]) is dict and draft["data"].get(TAG) == "bytes":
            return [Exhibit("note", f"{decimal(len(base64.b64decode(text)))} of data"), *files]
        if _SVG.match(text) and len(text) <= min(self._room, MOST_FILE_BYTES):
            files.insert(0, self._media(_MEDIA[".svg"], text.encode(), "drawn as SVG"))
        return [*files, _text(text)]

    def _file(self, label: str, path: Path) -> Exhibit:
        suffix = path.suffix.lower()
        try:
            size = path.stat().st_size
            caption = f"{label} · {suffix[1:] or 'file'} · {decimal(size)}"
            if suffix in _MEDIA and size > min(self._room, MOST_FILE_BYTES):
                return Exhibit("note", f"Too large for this page: {path}", caption)
            if suffix in _MEDIA:
                return self._media(_MEDIA[suffix], path.read_bytes(), caption)
            if suffix in _TEXT or mimetypes.types_map.get(suffix, "").startswith("text/"):
                with path.open(encoding="utf-8", errors="replace") as file:
                    return _text(file.read(MOST_CHARACTERS + 1), caption)
        except OSError as error:
            return Exhibit("note", f"No longer in the store ({error.strerror}): {path}", label)
        return Exhibit("note", str(path), caption)

    def _media(self, media_type: str, content: bytes, caption: str) -> Exhibit:
        self._room -= len(content)
        return Exhibit(
            "media", f"data:{media_type};base64,{base64.b64encode(content).decode()}", caption
        )


def _text(text: str, caption: str = "") -> Exhibit:
    if len(text) > MOST_CHARACTERS:
        text = f"{text[:MOST_CHARACTERS]}\n… cut after {counted(MOST_CHARACTERS, 'character')}"
    return Exhibit("text", text, caption)
