import json

import numpy as np
import pytest

from hone_select import Selector, Stage, StoreError, scorer
from hone_select.analysis import audit
from hone_select.analysis.estimates import ratio_of
from tests.analysis.made_up import cascade, noisy, run_many, truth, write


def test_each_planted_fault_is_measured_and_named():
    def padded(task, variation):
        return write(task, variation) + "!" * variation.params["padding"]

    def odd(candidate):
        return "draft 0" not in candidate.data and "draft 1" not in candidate.data

    def wordy(candidate):
        return candidate.data.count("!") / 40

    def flaky(candidate):
        return None if "draft 2" in candidate.data else 1

    selector = Selector(
        "made-up",
        generate=padded,
        n=8,
        vary={"padding": [0, 40]},
        gates=[odd],
        stages=[Stage([wordy, flaky, noisy("backwards", 1, scale=(1, 0))])],
        weights={"wordy": 5},
        pairwise=lambda first, second: "first",
        tie_margin=0.5,
    )
    run_many(selector, 30, labelled=True)
    found = audit("made-up")
    wordy, flaky, backwards = found.scorers
    assert found.gates[0].rejections.value == 0.25
    assert (wordy.prefers_longer.value, wordy.ties_at_top.value) == (1, 1)
    assert flaky.failures.value == pytest.approx(1 / 6) and flaky.changed_winner.value == 0
    assert backwards.agreement.value == 0
    assert (found.judge.consistency.value, found.judge.prefers_first.value) == (0, 1)
    wins = {source.name: source.wins.value for source in found.sources}
    assert wins == {"padded": 1, "padding=0": 0, "padding=40": 1}
    said = "\n".join(found.findings)
    for finding in ("flaky fails on 17%", "scale reversed", "longer text", "picks by position"):
        assert finding in said


def test_a_cut_is_judged_only_by_runs_that_can_tell():
    selector = cascade(cheap_signal=0, keep_top=2)
    run_many(selector, 25)
    assert audit("made-up").cuts[0].lost_judges_pick is None

    results = run_many(selector.without_cuts(), 25, labelled=True)

    def loses(result, merit):
        kept = sorted(result.ranking, key=lambda entry: -entry.scores["cheap"].value)[:2]
        return max(result.ranking, key=merit) not in kept

    (cut,) = audit("made-up").cuts
    by_judge = [loses(result, lambda entry: entry.scores["judge"].value) for result in results]
    by_person = [loses(result, lambda entry: truth(entry.data)) for result in results]
    assert cut.lost_judges_pick.value == pytest.approx(np.mean(by_judge))
    assert cut.lost_persons_pick.value == pytest.approx(np.mean(by_person))


def test_the_best_total_runs_from_the_mean_candidate_to_the_best():
    results = run_many(cascade(cheap_signal=0.5), 3)
    totals = np.array([[entry.total for entry in result.ranking] for result in results])
    best = audit("made-up").growth.best_total
    assert best[1].value == pytest.approx(totals.mean())
    assert best[10].value == pytest.approx(totals.max(axis=1).mean())


def test_one_task_run_often_is_too_few_runs(cli):
    for seed in range(25):
        cascade(cheap_signal=0).run("task", seed=seed, orchestrate=False)
    assert cli("audit", "made-up").stdout.startswith("too few runs")
    printed = json.loads(cli("audit", "made-up", "--json").stdout)
    assert (printed["findings"], printed["scorers"][0]["failures"]["low"]) == ([], None)


def test_runs_of_an_older_scorer_version_are_left_out():
    for version, count in (("1", 3), ("2", 2)):
        stages = [Stage([scorer(lambda candidate: 1, name="judge", version=version)])]
        run_many(Selector("made-up", generate=write, stages=stages), count)
    found = audit("made-up")
    assert (found.runs, [*found.left_out.values()]) == (2, [3])
    with pytest.raises(StoreError, match="did you mean 'made-up'"):
        audit("madeup")


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_intervals_hold_the_true_rate_though_a_tasks_calls_go_together(rate):
    chance = np.random.default_rng(0)
    held = []
    for _ in range(400):
        hits = chance.binomial(10, chance.beta(2 * rate, 2 * (1 - rate), 60)).astype(float)
        found = ratio_of(np.arange(60), hits, np.full(60, 10.0), is_share=True)
        held.append(found.low <= rate <= found.high)
    assert np.mean(held) > 0.9
