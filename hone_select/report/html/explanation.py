"""The page that `explain --html` writes."""

from collections import Counter

from hone_select.report.explanation import explanation_of
from hone_select.report.html.exhibits import Gallery
from hone_select.report.html.page import render
from hone_select.report.html.timeline import lanes_of
from hone_select.result import Result

MOST_CARDS = 24
MOST_ROWS = 500
MOST_MATCHES = 100


def explanation_page(result: Result) -> str:
    """The best candidates in full, the next ones a line each, and the rest as counts."""
    explanation = explanation_of(result, result.ranking[:MOST_ROWS])
    gallery = Gallery()
    shown = zip(explanation.candidates[:MOST_CARDS], result.ranking, strict=False)
    return render(
        "explanation.html",
        run=explanation,
        cards=[(view, gallery.exhibits_of(view, result.run.draft(e.index))) for view, e in shown],
        unlisted=Counter(entry.fate for entry in result.ranking[MOST_ROWS:]),
        matches=explanation.matches[-MOST_MATCHES:],
        failures=Counter((f.generator, f.error) for f in explanation.failed_generations),
        timeline=lanes_of(result.run),
    )
