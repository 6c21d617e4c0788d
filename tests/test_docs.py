"""The manual's examples run, its links lead somewhere, and its references are complete."""

import re
import sys
import types
from pathlib import Path

import pytest

from hone_select.calls.options import ScorerOptions
from hone_select.report import explanation
from hone_select.selector import Choices
from tests import references

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, server, monkeypatch):
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for code in EXAMPLE.findall(page.read_text()):
        exec(compile(code, f"<{page.name}>", "exec"), vars(module))
    assert any(not name.startswith("__") for name in vars(module))


def test_links_lead_to_files():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", page.read_text())
    ]
    assert links and [link for link in links if not link.exists()] == []


def test_the_command_reference_is_current():
    assert references.PAGE.read_text() == references.page_with_reference()


def test_every_setting_and_json_field_is_documented():
    library = (ROOT / "docs" / "library.md").read_text()
    settings = [*Choices.__annotations__, *ScorerOptions.__annotations__]
    assert [name for name in settings if f"`{name}`" not in library] == []
    views = [
        v
        for v in vars(explanation).values()
        if getattr(v, "__module__", "") == explanation.__name__
    ]
    fields = {name for view in views for name in getattr(view, "model_fields", ())}
    assert [name for name in fields if f"`{name}`" not in references.PAGE.read_text()] == []
