"""A task or a candidate as a judge sees it: text, images and audio, and nothing of its origin."""

import base64
import re
from collections.abc import Collection, Mapping
from pathlib import Path, PurePath
from typing import Any

from hone_select.errors import InputError
from hone_select.model.secrets import is_key
from hone_select.model.values import Hides, Json, TaskEncoder, as_text, readable

LARGEST_FILE_BYTES = 20 * 2**20
# By content, since bytes have no name and a service refuses an image under the wrong type.
_MEDIA = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "audio/wav": rb"RIFF....WAVE",
    "audio/mp3": rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
}
Part = str | dict[str, Any]
"""Text, or media as a part of a message."""


class _Exhibit(TaskEncoder):
    """Puts a number in the place of each file, whose own name could tell where it came from."""

    def __init__(
        self, files: Mapping[str, Path], shown: Collection[str] | None, hides: Hides
    ) -> None:
        super().__init__(hides)
        self._names = {Path(path): name for name, path in files.items()}
        self._shown = shown
        self.attached: dict[Path | bytes, str] = {}

    def encode(self, value: Any, key: str = "file", depth: int = 0) -> Json:
        if isinstance(value, bytes | bytearray):
            return self._attach(bytes(value), key)
        if isinstance(value, PurePath) and (path := Path(value)).is_file():
            return self._attach(path, self._names.get(path, key))
        return super().encode(value, key, depth)

    def _attach(self, source: Path | bytes, name: str) -> str:
        if self._shown is not None and name not in self._shown:
            return "[a file that is not shown]"
        self.attached.setdefault(source, name)
        return f"[attachment {list(self.attached).index(source) + 1}]"


def is_key_by_itself(_name: str, text: str) -> bool:
    """In a candidate, a field called "password" is what is to be judged."""
    return is_key("", text)


def parts_of(
    data: Any, files: Mapping[str, Path], shown: Collection[str] | None, hides: Hides
) -> list[Part]:
    """Raises InputError for a file that no model can take: to judge without it would mislead."""
    exhibit = _Exhibit(files, shown, hides)
    plain = readable(exhibit.encode(data))
    for name, path in files.items():
        exhibit.encode(Path(path), name)
    parts: list[Part] = [] if data is None else [as_text(plain)]
    for number, (source, name) in enumerate(exhibit.attached.items(), 1):
        parts += [f"Attachment {number}:", _part(source, name)]
    return parts


def _part(source: Path | bytes, name: str) -> Part:
    remedy = "list the files that the judge should see in its files="
    if (len(source) if isinstance(source, bytes) else source.stat().st_size) > LARGEST_FILE_BYTES:
        raise InputError(f"{name!r} is over {LARGEST_FILE_BYTES // 2**20} MB: {remedy}")
    content = source if isinstance(source, bytes) else source.read_bytes()
    for media_type, opening in _MEDIA.items():
        if re.match(opening, content, re.DOTALL):
            kind, form = media_type.split("/")
            encoded = base64.b64encode(content).decode()
            if kind == "audio":
                return {"type": "input_audio", "input_audio": {"data": encoded, "format": form}}
            url = f"data:{media_type};base64,{encoded}"
            return {"type": "image_url", "image_url": {"url": url}}
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{name!r} is not PNG, JPEG, GIF, WebP, WAV, MP3 or UTF-8 text: {remedy}"
        ) from None
