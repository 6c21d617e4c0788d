"""From a template to a file."""

import base64
import functools
import hashlib
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hone_select.errors import ConfigError
from hone_select.model import wording
from hone_select.model.values import as_text
from hone_select.report import phrases


def render(template_name: str, **values: object) -> str:
    """A whole page. Every value is escaped, and an undefined name is an error.

    Templates can call `as_text`, `phrases.*` and `wording.*`. The filters are `number` (two
    decimals, or a dash for None) and `percent` (0..1 as a length for an SVG attribute).
    """
    return _environment().get_template(template_name).render(**values)


def write_page(path: Path, html: str) -> None:
    """Makes the folder if need be. Raises ConfigError if the file cannot be written."""
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"--html {path}: that would replace a file that is no page: name another")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(html, encoding="utf-8")
    except OSError as error:
        raise ConfigError(
            f"--html {path}: cannot be written ({error.strerror}): name another file"
        ) from None


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("hone_select.report.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Only plain text: markup that a macro made is a subclass, and has been through here.
        finalize=lambda value: wording.printable(value) if type(value) is str else value,
    )
    environment.globals |= {"phrases": phrases, "wording": wording, "as_text": as_text}
    environment.filters |= {
        "number": phrases.number_text,
        "percent": lambda share: f"{min(max(share, 0), 1):.2%}",
        "sha256": lambda text: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode(),
    }
    return environment
