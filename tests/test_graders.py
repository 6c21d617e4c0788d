from pathlib import Path

import pytest

from hone_select import Candidate, ConfigError, report_usage
from hone_select.graders import contains, expression, regex
from tests.scripted import fates, select


@pytest.mark.parametrize(
    ("grader", "passes", "fails"),
    [
        (contains("a.c"), "xa.c", "abc"),
        (contains("ÉTÉ", ignore_case=True), {"title": "un été"}, {"title": "hiver"}),
        (contains("TODO", absent=True), "done", "a TODO"),
        (regex(r"^SELECT \w+"), b"SELECT id", b"DROP TABLE"),
        (
            expression('size(output) == 3 && output.size() == size("été") && output != "size("'),
            "été",
            "ete!",
        ),
        (
            expression("output.lines.all(line, size(line) < 3)"),
            {"lines": ["ab"]},
            {"lines": ["abc"]},
        ),
    ],
)
def test_a_grader_passes_and_fails_with_a_reason(grader, passes, fails):
    assert grader(Candidate(passes)).passed is True
    verdict = grader(Candidate(fails))
    assert verdict.passed is False and verdict.reason


def test_a_file_candidate_is_searched_by_its_contents():
    Path("query.sql").write_text("SELECT 1")
    assert select(
        [Path("query.sql")], gates=[contains("SELECT"), contains("query", absent=True)]
    ).winner


def test_an_expression_sees_what_each_copy_took_to_generate():
    def agent(task, variation):
        report_usage(calls=[9, 2][variation.index])
        return "the same answer"

    result = select(generate=agent, n=2, gates=[expression("calls < 6.5 && seconds < 100")])
    assert [(entry.index, entry.fate) for entry in result.ranking] == [(1, "won"), (0, "rejected")]


def test_an_expression_that_cannot_be_evaluated_leaves_the_candidate_unverified():
    assert fates(select(["text"], gates=[expression("output.title == 'x'")])) == {
        "text": "unverified"
    }
    assert fates(select(["text"], gates=[expression("size(output)")])) == {"text": "unverified"}


@pytest.mark.parametrize(
    "build",
    [
        lambda: regex("("),
        lambda: contains(""),
        lambda: expression("1 +"),
        lambda: expression("outptu == 1"),
    ],
)
def test_a_bad_grader_is_refused_when_it_is_built(build):
    with pytest.raises(ConfigError):
        build()


def test_json_escapes_hide_nothing_from_a_search():
    assert not regex(r"\bDROP\b", absent=True)(Candidate({"sql": "SELECT 1;\nDROP TABLE x"}))
    assert contains('say "hi"')(Candidate({"lines": ['they say "hi"']}))
