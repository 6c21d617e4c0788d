import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hone_select import Budget, ConfigError, Stage
from hone_select.analysis import replay, replay_all
from tests.analysis.made_up import cascade, run_many
from tests.scripted import order, referee, select, table

CHEAP = {"a": 0.9, "b": 0.8, "c": 0.7, "d": 0.1}
JUDGE = {"a": 0.5, "b": 0.55, "c": 1, "d": 1}


def two_stages(keep_top=2, **settings):
    cheap, judge = table("cheap", CHEAP), table("judge", JUDGE, cost=10, usd=0.5)
    result = select("abcd", stages=[Stage([cheap], keep_top), Stage([judge])], **settings)
    return result, judge


def test_other_weights_change_the_winner_and_nothing_is_called():
    result, judge = two_stages()
    again = replay(result.run_id, weights={"judge": 5})
    assert (result.winner.data, again.winner.data, again.changed) == ("a", "b", True)
    assert len(judge.asked) == 2
    assert again.explain().startswith("the winner changes from #1 to #2")


def test_a_wider_cut_names_the_scores_never_taken_and_their_price():
    again = replay(two_stages()[0].run_id, keep_top=4)
    assert (again.after, again.changed, again.winner) == (None, None, None)
    (need,) = again.needs
    assert (need.component, need.on, need.cost, need.usd) == ("judge", ((2,), (3,)), 20, 1)


def test_a_narrower_cut_does_not_use_scores_that_it_would_not_have_had():
    result, _ = two_stages(keep_top=None)
    again = replay(result.run_id, keep_top=2)
    assert (result.winner.data, order(again.after), again.after.spent.cost) == ("c", "abcd", 20)


def test_a_floor_that_moves_the_next_one_up_needs_its_score():
    assert replay(two_stages()[0].run_id, floor={"judge": 0.9}).needs[0].on == ((2,), (3,))


def test_a_wider_margin_needs_both_orders_of_the_new_match():
    result, _ = two_stages(pairwise=referee("ba"))
    assert replay(result.run_id, tie_margin=0.1).needs[0].on == ((0, 1), (1, 0))


def test_a_narrower_margin_undoes_a_match():
    result, _ = two_stages(pairwise=referee("ba"), tie_margin=0.1)
    again = replay(result.run_id, tie_margin=0)
    assert (result.winner.data, again.winner.data, again.after.decision.matches) == ("b", "a", ())


def test_what_a_budget_stopped_is_a_gap_on_another_path():
    result, _ = two_stages(keep_top=3, budget=Budget(cost=20))
    assert replay(result.run_id).changed is False
    assert replay(result.run_id, keep_top=4).needs[0].on == ((2,), (3,))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"weigths": {}}, "did you mean 'weights'"),
        ({"weights": {"jduge": 2}}, "did you mean 'judge'"),
        ({"keep_top": [1, 2, 3]}, "only 2 stages"),
        ({"policy": "judge_pick"}, "needs a list judge"),
    ],
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises(ConfigError, match=cause):
        replay(two_stages()[0].run_id, **settings)


scores = st.fixed_dictionaries(dict.fromkeys("abcde", st.sampled_from([None, 0, 0.5, 0.52, 1])))
choices = st.fixed_dictionaries(
    {
        "missing": st.sampled_from(["renormalize", "reject", "zero"]),
        "floor": st.sampled_from([None, 0.4]),
        "policy": st.sampled_from(["argmax", "pairwise_tournament"]),
        "fallback": st.sampled_from(["none", "best_rejected", "first_valid"]),
        "tie_margin": st.sampled_from([0, 0.1]),
        "budget": st.sampled_from([None, 2, 5]).map(lambda cost: Budget(cost=cost)),
    }
)


@given(scores, scores, choices, st.sampled_from([None, 1, 3]), st.sampled_from([1, 4]))
def test_unchanged_settings_give_the_same_decision(first, second, settings, keep_top, samples):
    last = table("judge", second, cost=1, samples=samples)
    stages = [Stage([table("cheap", first)], keep_top), Stage([last])]
    result = select("abcde", stages=stages, pairwise=referee("ba", "cb", cost=1), **settings)
    assert replay(result.run_id).after.decision == result.decision


def test_over_all_runs_it_counts_the_winners_that_change(cli):
    selector = cascade(cheap_signal=0.3)
    results = run_many(selector, 12, labelled=True)
    other = selector.replace(weights={"judge": 9})
    differ = {
        r.run_id
        for r in results
        if other.run(r.task, store="other.db", orchestrate=False).winner.id != r.winner.id
    }
    replays = replay_all("made-up", weights={"judge": 9})
    assert differ and {change.run_id for change in replays.changes} == differ
    assert replays.labels_prefer_new > replays.labels_prefer_old
    printed = cli("replay", "--selector", "made-up", "--weight", "judge=9").stdout
    assert printed.startswith(f"these settings change {len(differ)} of 12 winners")


def test_the_command_exits_1_when_the_record_cannot_tell(cli):
    two_stages()
    done = cli("replay", "last", "--keep-top", "all", "--json")
    assert (done.returncode, json.loads(done.stdout)["needs"][0]["on"]) == (1, [[3], [4]])
