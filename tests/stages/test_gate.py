"""Rule 2, gates, and rule 10, fallbacks."""

import numpy as np
import pytest
from pydantic import BaseModel

from hone_select import Budget, NoWinnerError, Verdict
from tests.scripted import fates, select, table


def test_gates_run_cheapest_first_and_stop_at_the_first_failure():
    dear = table("dear", {"a": True, "b": True}, cost=5)
    cheap = table("cheap", {"a": True, "b": Verdict(False, "too long")})
    judge = table("judge", {"a": 0.0, "b": 1.0})
    result = select("ab", judge, gates=[dear, cheap])
    assert (result.winner.data, dear.asked, judge.asked) == ("a", ["a"], ["a"])
    assert result.ranking[1].reason == "failed gate cheap: too long"


@pytest.mark.parametrize("junk", ["false", "true", None, 1, 0.0, Verdict("yes"), ValueError("x")])
def test_anything_but_a_verdict_leaves_the_candidate_unverified(junk):
    result = select("a", gates=[table("rule", {"a": junk})])
    assert (result.status, fates(result)) == ("no_winner", {"a": "unverified"})
    assert result.ranking[0].failed == ()


def test_a_numpy_bool_is_a_verdict():
    result = select("ab", gates=[table("rule", {"a": np.False_, "b": np.True_})])
    assert fates(result) == {"a": "rejected", "b": "won"}


def test_no_winner_raises_on_request_with_each_reason():
    result = select("ab", gates=[table("rule", {"a": Verdict(False, "rude"), "b": KeyError("k")})])
    with pytest.raises(
        NoWinnerError, match=r"(?s)gave no verdict: KeyError.*failed gate rule: rude"
    ):
        result.raise_if_no_winner()


def test_best_rejected_scores_those_that_fail_the_fewest_gates():
    first = table("first", {"a": False, "b": False, "c": True})
    second = table("second", {"a": False, "b": True, "c": False})
    judge = table("judge", {"a": 1.0, "b": 0.6, "c": 0.4})
    result = select("abc", judge, gates=[first, second], fallback="best_rejected")
    assert (result.status, result.winner.data, result.winner.failed) == (
        "fallback",
        "b",
        ("first",),
    )
    assert sorted(judge.asked) == ["b", "c"]
    assert fates(result) == {"b": "won", "a": "rejected", "c": "rejected"}


def test_best_rejected_prefers_a_low_score_to_a_broken_rule_and_stays_within_budget():
    rule, judge = table("rule", {"a": False, "b": True}), table("judge", {"a": 1, "b": 0.1}, cost=1)
    result = select("ab", judge, gates=[rule], floor=0.5, fallback="best_rejected")
    assert (result.winner.data, result.winner.failed) == ("b", ("judge",))
    poor = select("a", judge, gates=[rule], fallback="best_rejected", budget=Budget(cost=0))
    assert (poor.status, poor.spent.cost) == ("fallback", 0)


def test_first_valid_takes_the_first_that_passed_though_nothing_scored_it():
    rule = table("rule", {"a": False, "b": None, "c": True, "d": True})
    judge = table("judge", dict.fromkeys("cd"))
    assert select("abcd", judge, gates=[rule]).status == "no_winner"
    result = select("abcd", judge, gates=[rule], fallback="first_valid")
    assert (result.status, result.winner.data) == ("fallback", "c")
    assert select("ab", judge, gates=[rule], fallback="first_valid").winner is None


@pytest.mark.parametrize("fallback", ["best_rejected", "first_valid"])
def test_a_candidate_that_breaks_the_output_schema_is_never_kept(fallback):
    class Idea(BaseModel):
        title: str

    broken = select([{"name": "x"}, "prose"], output_schema=Idea, fallback=fallback)
    assert broken.winner is None
    assert "title: Field required" in broken.find("1").reason
    result = select([{"name": "x"}, '{"title": "as JSON"}'], output_schema=Idea)
    assert result.winner.data == '{"title": "as JSON"}'
