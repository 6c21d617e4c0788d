"""Self-contained HTML pages: no script, no request, and users' text stays text."""

from hone_select.report.html.explanation import explanation_page
from hone_select.report.html.page import write_page
from hone_select.report.html.sheet import sheet_page

__all__ = ["explanation_page", "sheet_page", "write_page"]
