from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hone_select import Candidate, Selector, Stage
from hone_select.report.markdown import as_markdown, code, fenced, question, table
from tests.report.test_html import MARKUP, even, run_full_of_markup, select

PIECES = ["`", "```", "~~~", "|", "\\", "\n", "\r", " ", "\u2028", "![a](b)", "<img src=b>", "a"]


def html_of(markdown):
    return MarkdownIt("commonmark").enable("table").render(markdown)


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_gets_out_of_its_span_or_fence(text):
    quoted = [code(text), fenced(text), table(["a", "b"], [[code(text), code(text)]])]
    asked = question(text, {"A": Candidate(text, {text: Path(text)})})
    assert "<img" not in html_of("\n\n".join([*quoted, asked]))


def test_markup_in_any_field_stays_text():
    for result in (run_full_of_markup(), select([MARKUP])):
        summary, body = as_markdown(result, with_content=True)
        assert "<img" not in html_of(f"{summary}\n\n{body}")
    assert "&lt;img" in html_of(body)


def test_a_large_run_makes_a_small_artifact_that_names_the_tie_and_the_command():
    candidates = [f"{number} " + "word " * 2000 for number in range(100)]
    selector = Selector("demo", stages=[Stage([even])])
    result = selector.run("t", candidates=candidates, orchestrate=False)
    summary, body = as_markdown(result, with_content=True)
    assert f"hone-select explain {result.run_id[:12]}" in summary
    assert "… and 80 more." in body and "Unsettled: nothing showed" in body
    assert len(body) < 6000
