"""Rule 8, escalation, and rule 9, policies."""

import pytest

from hone_select import Preference, Score, Stage, generator, pairwise, report_usage, scorer
from tests.scripted import fates, order, referee, select, table


def outcomes(result):
    return [match.outcome for match in result.decision.matches]


def test_near_ties_meet_in_both_orders_and_closeness_does_not_chain():
    judge = referee("ba")
    scores = table("s", {"a": 0.80, "b": 0.75, "c": 0.71})
    result = select("abc", scores, pairwise=judge, tie_margin=0.05)
    assert (order(result), sorted(judge.asked)) == ("bac", ["ab", "ba"])
    assert result.ranking[1].reason == "referee preferred #2 in both orders"


def test_at_most_four_meet_and_an_unbeaten_leader_stays():
    judge = referee("ab", "cb")
    scores = table("s", {name: 0.9 - place / 100 for place, name in enumerate("abcdef")})
    result = select("abcdef", scores, pairwise=judge, tie_margin=0.5)
    assert (result.winner.data, outcomes(result)) == ("a", ["won", "drawn", "drawn"])
    assert result.decision.unsettled == (2, 3)


def test_a_beaten_leader_means_a_round_robin_and_a_cycle_is_unsettled():
    scores = table("s", {"a": 0.9, "b": 0.89, "c": 0.88})
    assert order(select("abc", scores, pairwise=referee("ba", "ca", "cb"), tie_margin=0.1)) == "cba"
    cycle = select("abc", scores, pairwise=referee("ab", "bc", "ca"), tie_margin=0.1)
    assert (cycle.winner.data, cycle.decision.unsettled) == ("a", (2,))


def test_a_judge_that_picks_by_position_settles_nothing_and_is_not_asked_again():
    seen = []

    def second_always(first, second):
        seen.append((first.id, first.spent))
        return Preference("second", "fresher")

    result = select("ab", table("s", {"a": 0.9, "b": 0.89}), pairwise=second_always, tie_margin=0.1)
    assert (result.winner.data, outcomes(result), seen) == ("a", ["position"], [("", None)] * 2)
    assert "picked by position in 1 of 1 match" in result.warnings[0]


def test_an_error_in_one_order_leaves_the_match_unsettled():
    def half(first, second):
        return "second" if first.data == "a" else "B"

    result = select("ab", table("s", {"a": 0.9, "b": 0.89}), pairwise=half, tie_margin=0.1)
    assert (result.winner.data, outcomes(result)) == ("a", ["error"])


def test_a_missing_or_doubted_score_that_could_change_the_lead_escalates():
    first = table("first", {"a": 0.8, "b": 0.7, "c": 0.1})
    judge = referee("ba")
    missing = table("second", {"a": 0.8, "b": None, "c": None})
    assert select("abc", first, missing, pairwise=judge).winner.data == "b"
    assert sorted(judge.asked) == ["ab", "ba"]
    doubted = table("second", {"a": 0.8, "b": Score(0.2, confidence=0.3), "c": 0.2})
    assert select("abc", first, doubted, pairwise=judge).winner.data == "a"
    assert select("abc", first, doubted, pairwise=judge, min_confidence=0.5).winner.data == "b"


@pytest.mark.parametrize(
    ("writer", "judge", "warns"),
    [("gpt-4o-mini", "openai/o3", True), ("llama3.2:3b", "meta/Meta-Llama-3-70B", True),
     ("claude-opus-4", "gpt-5", False), ("ollama/qwen3", "llama3", False)],
)  # fmt: skip
def test_a_judge_of_the_generators_family_gets_a_warning(writer, judge, warns):
    write = generator(model=writer)(lambda task, variation: variation.index)
    result = select(None, scorer(model=judge)(lambda candidate: 1), generate=write)
    assert any("same model family" in warning for warning in result.warnings) == warns


@pytest.mark.parametrize("concurrency", [1, 3, 8])
def test_first_above_takes_the_lowest_index_with_no_score_missing(concurrency):
    made = []

    @generator(concurrency=concurrency)
    def write(task, variation):
        made.append(variation.index)
        return "abcdefghij"[variation.index]

    x = table("x", dict.fromkeys("abcdefghij", 1.0) | {"a": 0.1, "d": 0.8})
    y = table("y", dict.fromkeys("abcdefghij", 1.0) | {"b": None, "d": 0.8})
    not_c = lambda candidate: candidate.data != "c"  # noqa: E731
    result = select(
        None, x, y, generate=write, n=10, gates=[not_c], policy="first_above", threshold=0.8
    )
    assert (result.winner.data, result.warnings) == ("d", [])
    assert len(made) == {1: 4, 3: 6, 8: 8}[concurrency]


def test_first_above_falls_to_the_best_with_a_warning():
    result = select(
        "abc", table("s", {"a": 0.1, "b": 0.5, "c": None}), policy="first_above", threshold=0.9
    )
    assert (result.status, order(result)) == ("selected", "bac")
    assert "no candidate reached the threshold of 0.9" in result.warnings[0]


def test_a_knockout_gives_byes_to_top_seeds_who_advance_unless_beaten():
    judge = referee("ed", "ea", "cb")
    scores = table("s", {name: 0.9 - place / 10 for place, name in enumerate("abcde")})
    result = select("abcde", scores, pairwise=judge, policy="pairwise_tournament")
    assert [(m.a, m.b) for m in result.decision.matches] == [(3, 4), (0, 4), (1, 2), (2, 4)]
    assert order(result) == "ceabd"


def test_a_knockout_needs_no_scores():
    @pairwise
    def larger(first, second):
        return "first" if first.data > second.data else "second"

    result = select(range(64), pairwise=larger, policy="pairwise_tournament")
    assert (result.winner.data, len(result.decision.matches)) == (63, 63)


def test_judge_pick_makes_one_call_over_the_shuffled_finalists():
    shown = []

    def choose(candidates, task):
        shown.append("".join(candidate.data for candidate in candidates))
        candidates.sort(key=lambda candidate: candidate.data)
        return candidates[-1]

    stages = [Stage([table("s", {"a": 0.9, "b": 0.8, "c": 0.7, "d": 0.1})], keep_top=3)]
    for task in [*range(6), 0]:
        assert (
            select(
                "abcd", task=task, stages=stages, pairwise=choose, policy="judge_pick"
            ).winner.data
            == "c"
        )
    assert len(shown) == 7 and len(set(shown)) > 2 and shown[0] == shown[-1]
    failed = select("abcd", stages=stages, pairwise=lambda candidates: 9, policy="judge_pick")
    assert failed.winner.data == "a" and "made no pick" in failed.warnings[0]


def spending(text, **usage):
    def write(task, variation):
        report_usage(**usage)
        return text

    return write


def test_cheapest_passing_goes_by_money_then_tokens_and_unknown_is_not_free():
    generators = [
        spending("unknown"),
        spending("wordy", usd=0.01, tokens=900),
        spending("terse", usd=0.5),
        spending("terse", usd=0.01, tokens=90),
        spending("wrong", usd=0),
    ]
    is_right = lambda candidate: candidate.data != "wrong"  # noqa: E731
    result = select(generate=generators, gates=[is_right], policy="cheapest_passing")
    assert list(fates(result)) == ["terse", "wordy", "unknown", "wrong"]
    assert (result.winner.index, result.spent.usd, result.spent.tokens) == (3, 0.52, 990)
