"""Self-contained HTML pages: no script, no request, and users' text stays text.

To add a page, write `templates/NAME.html`, which starts with `{% extends "base.html" %}`, and a
function that returns `render("NAME.html", **values)`. `base.html` lists its blocks and classes.
"""

from hone_select.report.html.explanation import explanation_page
from hone_select.report.html.page import render, write_page

__all__ = ["explanation_page", "render", "write_page"]
