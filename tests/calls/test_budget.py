"""Rule 11: budgets are hard."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hone_select import Budget, Selector, Stage, gate, generator, report_usage, scorer
from hone_select.calls import account
from tests.scripted import fates, select, table

CHEAP = {"a": 0.9, "b": 0.8, "c": 0.7, "d": 0.6}


def test_a_stage_that_runs_out_finishes_the_best_of_the_previous_stage():
    x, y = (table(name, {"a": 0.1, "b": 0.5, "c": 1, "d": 1}, cost=1) for name in "xy")
    result = select(
        "dcba", stages=[Stage([table("cheap", CHEAP)]), Stage([x, y])], budget=Budget(cost=5)
    )
    assert fates(result) == {"b": "won", "a": "finalist", "c": "unreached", "d": "unreached"}
    assert (result.spent.cost, result.decision.budget_stop) == (4, "cost")
    assert result.warnings == [
        "the cost budget ran out, which stopped 2 calls of x and 2 calls of y"
    ]


def test_if_a_stage_finished_nobody_the_previous_ranking_decides():
    stages = [Stage([table("cheap", CHEAP)], keep_top=2), Stage([table("dear", {}, cost=9)])]
    result = select("dcba", stages=stages, budget=Budget(cost=5))
    assert (result.status, result.winner.data, result.spent.cost) == ("selected", "a", 0)


def test_generation_leaves_room_to_gate_and_score_what_it_made():
    write = generator(cost=1)(lambda task, variation: variation.index)
    judge = scorer(cost=2)(lambda candidate: candidate.data / 100)
    result = select(None, judge, generate=write, n=50, budget=Budget(cost=10))
    assert ([entry.total for entry in result.ranking], result.spent.cost) == ([0.02, 0.01, 0], 9)


def test_money_adds_up_exactly_and_a_cache_hit_is_free():
    judge = table("judge", CHEAP, usd=0.1, version="1")
    assert select("abcd", judge, budget=Budget(usd=0.3)).spent.usd == 0.3
    again = select("abcd", judge, budget=Budget(usd=0.1))
    assert (again.spent.usd, again.decision.budget_stop, len(judge.asked)) == (0.1, None, 4)


def test_reported_money_is_held_to_the_cap_though_none_was_declared():
    async def write(task, variation):
        report_usage(usd=0.4)
        return variation.index

    result = select(generate=write, n=8, budget=Budget(usd=1))
    assert (result.spent.usd, len(result.ranking)) == (0.8, 2)


def test_selections_share_a_budget_given_to_run_but_not_the_selectors_own():
    write = generator(cost=1, concurrency=4)(lambda task, variation: variation.index)
    judge = scorer(cost=1, concurrency=4)(lambda candidate: 1)
    selector = Selector("s", generate=write, stages=[Stage([judge])], budget=Budget(cost=6))
    assert [selector.run(task, orchestrate=False).spent.cost for task in "ab"] == [6, 6]
    shared = Budget(cost=20)
    with ThreadPoolExecutor(8) as pool:
        results = list(
            pool.map(lambda t: selector.run(t, budget=shared, orchestrate=False), range(8))
        )
    assert sum(result.spent.cost for result in results) == 20
    assert all(entry.total == 1 for result in results for entry in result.ranking)


def test_a_deadline_returns_although_a_scorer_hangs(never):
    stages = [Stage([table("cheap", CHEAP)]), Stage([lambda candidate: never.wait()])]
    result = select("abcd", stages=stages, budget=Budget(seconds=0.5))
    assert (result.winner.data, result.decision.budget_stop) == ("a", "seconds")


def test_a_hanging_generator_leaves_time_to_score_what_was_made(never):
    def write(task, variation):
        return "a" if variation.index == 0 else never.wait()

    result = select(None, table("cheap", CHEAP), generate=write, budget=Budget(seconds=2))
    assert result.winner.total == 0.9


def test_a_first_candidate_is_waited_for_until_the_whole_deadline(monkeypatch):
    monkeypatch.setitem(account._TIME_SHARES, "generator", (0.001, 0.001))

    def slow(task, variation):
        time.sleep(0.2)
        return "a"

    assert select(None, table("cheap", CHEAP), generate=slow, n=1, budget=Budget(seconds=60)).winner


def test_a_paid_gate_leaves_room_to_score_those_that_pass():
    allowed = gate(usd=0.01)(lambda candidate: True)
    judge = scorer(usd=0.01)(lambda candidate: 1)
    result = select(range(16), judge, gates=[allowed], budget=Budget(usd=0.1))
    assert [entry.total for entry in result.ranking].count(1) == 5


def test_a_paid_gate_goes_on_with_what_its_rejections_left():
    last_only = gate(cost=1)(lambda candidate: candidate.data == 7)
    judge = scorer(cost=5)(lambda candidate: 1)
    result = select(range(8), judge, gates=[last_only], budget=Budget(cost=13))
    assert (result.winner.data, result.spent.cost) == (7, 13)


@pytest.mark.parametrize("concurrency", [1, 8])
def test_first_above_on_a_short_budget_picks_the_same_at_any_concurrency(concurrency):
    result = select(
        None,
        scorer(cost=1)(lambda candidate: 1),
        generate=generator(concurrency=concurrency)(lambda variation: variation.index),
        n=16,
        gates=[gate(cost=1)(lambda candidate: True)],
        policy="first_above",
        threshold=0.5,
        budget=Budget(cost=5),
    )
    assert result.winner.data == 0


def test_a_slow_scorer_leaves_time_for_the_others_of_its_stage():
    slow = scorer(name="slow")(lambda candidate: time.sleep(0.05) or 1)
    result = select(range(1000), slow, lambda candidate: 1, budget=Budget(seconds=1.5))
    assert (result.status, len(result.winner.scores)) == ("selected", 2)


@pytest.mark.parametrize("concurrency", [1, 8])
def test_scorers_of_one_resource_take_its_time_in_turn_and_in_one_order(concurrency):
    """They used to race for it, and time could run out with no candidate scored by both."""
    asked = []

    def on_gpu(name, concurrency):
        @scorer(name=name, resource="gpu", concurrency=concurrency)
        def score(candidate):
            asked.append((name, candidate.data))
            return time.sleep(0.02) or 1

        return score

    result = select(range(1000), on_gpu("a", concurrency), on_gpu("b", 8), budget=Budget(seconds=1))
    assert (result.status, len(result.winner.scores)) == ("selected", 2)
    first, second = ([data for name, data in asked if name == own] for own in "ab")
    assert [name for name, _ in asked] == sorted(name for name, _ in asked)
    assert first[: len(second)] == second[: len(first)]


def test_a_hanging_gate_leaves_time_to_score_those_that_passed(never):
    asked = []

    def allowed(candidate):
        asked.append(candidate.data)
        return len(asked) == 1 or never.wait()

    result = select("abcd", table("cheap", CHEAP), gates=[allowed], budget=Budget(seconds=4))
    assert (result.winner.data, result.status) == (asked[0], "selected")


def test_a_gate_does_not_hold_back_room_for_all_that_a_later_gate_rejects():
    seen = []
    first = gate(cost=1, name="first")(lambda candidate: seen.append(candidate.data) or True)
    second = gate(cost=1, name="second")(lambda candidate: candidate.data == seen[-1])
    judge = scorer(cost=5)(lambda candidate: 1)
    result = select(range(10), judge, gates=[first, second], budget=Budget(cost=50))
    assert (result.spent.cost, result.decision.budget_stop) == (25, None)


def test_a_hanging_scorer_leaves_time_for_the_next_of_its_stage(never):
    asked = []

    def hangs_later(candidate):
        asked.append(candidate.data)
        return len(asked) == 1 or never.wait()

    result = select("abcd", hangs_later, table("cheap", CHEAP), budget=Budget(seconds=6))
    assert result.winner.data == asked[0]
