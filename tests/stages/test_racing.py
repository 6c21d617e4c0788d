from collections import Counter

from hone_select import Budget, Selector, Stage, scorer
from tests.scripted import fates, select, table


def noisy(draws, samples=8, **options):
    """Gives each candidate its listed draws in turn, then repeats the last."""
    asked = Counter()

    @scorer(samples=samples, retries=0, **options)
    def judge(candidate):
        own = draws[candidate.data]
        asked[candidate.data] += 1
        return own[min(asked[candidate.data], len(own)) - 1]

    judge.asked = asked
    return judge


def test_a_clear_leader_costs_one_draw_each():
    judge = noisy({"a": [0.9], "b": [0.7], "c": [0.1]})
    assert select("abc", judge).winner.data == "a"
    assert judge.asked == {"a": 1, "b": 1, "c": 1}


def test_a_lucky_first_draw_is_overturned_without_paying_for_the_hopeless():
    judge = noisy({"a": [0.9, 0.4], "b": [0.8], "c": [0.1]})
    result = select("abc", judge)
    assert result.winner.data == "b"
    assert judge.asked == {"a": 2, "b": 2, "c": 1}
    assert result.find("1").scores["judge"].value == 0.65


def test_the_margin_narrows_with_each_draw():
    judge = noisy({"a": [0.80], "b": [0.735]})
    select("ab", judge)
    assert judge.asked == {"a": 4, "b": 4}  # 0.12 / sqrt(4) is the first margin under 0.065


def test_a_dead_heat_ends_at_samples():
    judge = noisy({"a": [0.8], "b": [0.8]}, samples=5)
    select("ab", judge)
    assert judge.asked == {"a": 5, "b": 5}


def test_the_margin_is_a_share_of_the_scale():
    judge = noisy({"a": [9, 9], "b": [8, 2], "c": [7]}, scale=(1, 10))
    select("abc", judge)
    assert judge.asked == {"a": 2, "b": 2, "c": 1}


def test_a_dropped_candidate_returns_when_the_leaders_fall():
    judge = noisy({"a": [0.9, 0.1], "b": [0.85, 0.1], "c": [0.55]})
    assert select("abc", judge).winner.data == "c"
    assert judge.asked["c"] == 2


def test_before_a_cut_the_race_is_for_the_last_place_kept():
    judge = noisy({"a": [1.0], "b": [0.55, 0.2], "c": [0.5], "d": [0.0]})
    critic = table("critic", dict.fromkeys("abcd", 0.5))
    result = select("abcd", stages=[Stage([judge], keep_top=2), Stage([critic])])
    assert judge.asked == {"a": 1, "b": 2, "c": 2, "d": 1}
    assert fates(result)["b"] == "cut"


def test_one_draw_just_under_the_floor_does_not_reject():
    judge = noisy({"a": [0.45, 0.9], "b": [0.1]})
    assert select("ab", judge, floor=0.5).winner.data == "a"
    assert judge.asked == {"a": 2, "b": 1}


def test_one_draw_just_over_the_floor_does_not_pass():
    assert select("a", noisy({"a": [0.55, 0.1]}), floor=0.5).winner is None


def test_nobody_is_drawn_again_at_a_floor_that_cannot_change_the_winner():
    judge = noisy({"a": [0.95], "b": [0.5]})
    select("ab", judge, floor=0.5)
    assert judge.asked == {"a": 1, "b": 1}


def test_a_failed_draw_gets_one_more_chance_even_where_missing_rejects():
    judge = noisy({"a": [None, 0.9], "b": [0.5], "c": [None]})
    assert select("abc", judge, missing="reject").winner.data == "a"
    assert judge.asked == {"a": 2, "b": 1, "c": 2}


def test_a_relative_scale_takes_every_draw():
    judge = noisy({"a": [100], "b": [1]}, samples=3, scale="relative")
    select("ab", judge)
    assert judge.asked == {"a": 3, "b": 3}


def test_each_draw_is_budgeted_and_the_draws_so_far_decide():
    judge = noisy({"a": [0.81], "b": [0.8]}, cost=1)
    result = select("ab", judge, budget=Budget(cost=5))
    assert (result.winner.data, result.spent.cost) == ("a", 5)


def test_each_draw_is_cached_so_more_samples_pay_only_for_the_new_ones():
    def run(samples):
        judge = scorer(lambda candidate: 0.5, name="judge", version="1", cost=1, samples=samples)
        selector = Selector("test", stages=[Stage([judge])])
        return selector.run("task", candidates=["a", "b"], orchestrate=False).spent.cost

    assert [run(3), run(3), run(4)] == [6, 0, 2]
