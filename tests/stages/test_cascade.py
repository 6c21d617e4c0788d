"""Rules 3 to 7: scores, totals, missing scores, cuts and ties."""

import math
from collections import Counter
from decimal import Decimal

import numpy as np
import pytest

from hone_select import Score, Stage
from tests.scripted import fates, order, select, table, totals


def test_scores_map_from_their_scale_and_keep_their_own_value():
    result = select(
        "ab",
        table("stars", {"a": 4, "b": 2}, scale=(1, 5)),
        table("ms", {"a": 100, "b": 400}, scale=(400, 0)),
    )
    assert totals(result) == {"a": 0.75, "b": 0.125}
    assert result.winner.scores == {"stars": Score(4), "ms": Score(100)}


@pytest.mark.parametrize(
    "value", [True, np.True_, np.float32(1), np.int64(1), Decimal(1), 1 + 2e-16]
)
def test_bools_and_other_kinds_of_number_are_scores(value):
    assert select("a", table("judge", {"a": value})).winner.total == 1


@pytest.mark.parametrize(
    "junk",
    [None, math.nan, math.inf, "0.9", 1.01, -0.1, [1], 10**400, Score(None),
     Score(0.5, confidence=7),
     Score(0.9, error="unsure"), ValueError("boom"), SystemExit(3)],
    ids=lambda junk: repr(junk)[:20],
)  # fmt: skip
def test_junk_is_a_missing_score_never_zero_and_never_clamped(junk):
    result = select("ab", table("judge", {"a": junk, "b": 0.0}))
    score = result.find("1").scores["judge"]
    assert (result.winner.data, score.value, bool(score.error)) == ("b", None, True)
    assert result.find("1").total is None


def test_relative_scores_are_the_normal_cdf_within_their_own_stage():
    size = table("size", {"a": 1e300, "b": 3e300, "c": 7}, scale="relative")
    first = table("first", {"a": 1, "b": 1, "c": 0})
    result = select("abc", stages=[Stage([first], keep_top=2), Stage([size])], weights={"first": 1})
    assert result.winner.standing.units["size"] == pytest.approx(0.8413, abs=1e-4)
    assert set(
        totals(select("ab", table("flat", {"a": 9, "b": 9}, scale="relative"))).values()
    ) == {0.5}


def test_a_cut_candidate_never_outranks_a_finalist_and_is_not_run_rather_than_missing():
    cheap, dear = table("cheap", {"a": 0.9, "b": 0.8}), table("dear", {"a": 0.0})
    result = select("ab", stages=[Stage([cheap], keep_top=1), Stage([dear])], weights={"dear": 2})
    assert totals(result) == {"a": 0.3, "b": 0.8}
    assert (order(result), list(result.ranking[1].scores)) == ("ab", ["cheap"])


def test_if_every_finalist_drops_out_the_next_ones_move_up():
    cheap = table("cheap", {"a": 0.9, "b": 0.8, "c": 0.7, "d": 0.6})
    dear = table("dear", {"a": 0.1, "b": 0.2, "c": 0.9})
    result = select("abcd", stages=[Stage([cheap], keep_top=1), Stage([dear])], floor={"dear": 0.5})
    assert fates(result) == {"c": "won", "d": "cut", "a": "rejected", "b": "rejected"}
    assert result.find("1").reason == "dear is 0.10, under the floor of 0.50"


def test_failing_a_harsh_judge_is_no_bonus():
    kind = table("kind", {"a": 0.9, "b": 0.9, "c": 0.9, "d": 0.1})
    harsh = table("harsh", {"a": None, "b": 0.4, "c": 0.2, "d": None})
    result = select("abcd", kind, harsh)
    assert totals(result) == {"b": 0.65, "a": 0.6, "c": 0.55, "d": 0.1}


def test_reject_and_zero_are_explicit_choices():
    scorers = table("x", {"a": 1.0, "b": 0.6}), table("y", {"a": None, "b": 0.6})
    assert fates(select("ab", *scorers, missing="reject")) == {"b": "won", "a": "rejected"}
    assert totals(select("ab", *scorers, missing="zero")) == {"b": 0.6, "a": 0.5}


def test_a_scorer_that_failed_for_everyone_is_left_out_and_degrades_the_result():
    result = select(
        "ab", table("x", {"a": 0.2, "b": 0.6}), table("down", dict.fromkeys("ab", OSError("gone")))
    )
    assert (result.status, result.winner.total) == ("degraded", 0.6)
    assert result.warnings == ["down failed for every candidate: OSError: gone"]


def test_a_cut_keeps_exactly_keep_top_and_at_most_as_many_extras():
    def reached(scores, **cut):
        dear = table("dear", dict.fromkeys(scores, 0.5))
        select(scores, stages=[Stage([table("cheap", scores)], **cut), Stage([dear])])
        return "".join(sorted(dear.asked))

    assert len(reached(dict.fromkeys("abcd", 0.5), keep_top=2)) == 2
    assert reached({"a": 0.8, "b": 0.75, "c": 0.74}, keep_top=1, keep_margin=0.05) == "ab"
    assert reached({"a": 0.8, "b": 0.1, "c": None}, keep_top=1) == "ac"
    assert len(reached({"a": 0.8, "b": None, "c": None, "d": None}, keep_top=1)) == 2


def test_ties_go_to_the_better_observed_and_then_to_a_lot_never_to_the_first():
    scorers = table("x", {"a": 0.5, "b": 0.5}), table("y", {"a": None, "b": 0.5})
    result = select("ab", *scorers)
    assert (result.winner.data, result.decision.tiebreak) == (
        "b",
        "the share of its scores present",
    )

    even = table("even", {"a": 0.1 + 0.2, "b": 0.3})
    winners = Counter(select("ab", even, task=number).winner.data for number in range(40))
    assert min(winners["a"], winners["b"]) >= 10
    assert "decided by lot" in select("ab", even).reason
