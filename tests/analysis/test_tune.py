import json
import random
import tomllib
from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML

from hone_select import ConfigError, Selector, Stage, scorer
from hone_select.analysis import tune
from hone_select.analysis.history import History
from hone_select.analysis.pools import gather
from hone_select.analysis.sheets.tuning import tuning_sheet
from hone_select.analysis.simulation import NOBODY, Simulation
from hone_select.decide.ranking import lot_of
from tests.analysis.made_up import cascade, noisy, run_many, truth, write


@pytest.mark.parametrize("labelled", [False, True])
def test_a_good_cheap_scorer_earns_a_cut_that_holds_on_new_tasks(labelled):
    selector = cascade(cheap_signal=0.7)
    run_many(selector, 60, labelled=labelled)
    tuning = tune(selector)
    assert tuning.verdict == "cut" and tuning.keep_top[0] <= 4
    assert f"Stage([cheap], keep_top={tuning.keep_top[0]})" in tuning.explain()

    def gain(selector):
        results = (selector.run(f"new {number}", orchestrate=False) for number in range(100))
        return sum(truth(result.winner.data) - 0.5 for result in results)

    assert gain(tuning.selector) > 0.93 * gain(selector.replace(weights={"cheap": 0}))


def test_a_useless_cheap_scorer_earns_no_cut_and_less_weight():
    selector = cascade(cheap_signal=0, n=5)
    run_many(selector, 80)
    tuning = tune(selector)
    assert (tuning.verdict, tuning.selector.stages[0].keep_top) == ("do not cut", None)
    assert 0 < tuning.weights["cheap"] < tuning.weights["judge"] / 2


def test_a_cut_that_changes_no_winner_is_recommended_whatever_the_judge_alone_would_pick():
    """It said "do not cut" where the weights, and no cut, kept the picks from the judge's."""
    selector = cascade(cheap_signal=0, weights={"cheap": 1000})
    run_many(selector, 30)
    tuning = tune(selector)
    assert tuning.verdict == "cut"
    assert tuning.chosen.quality.value >= 0.95 * tuning.curve[-1].quality.value
    assert any("weigh them less" in caution for caution in tuning.cautions)


def test_runs_that_were_cut_are_too_few_and_it_says_how_to_make_some(cli):
    Path("mine.py").write_text(
        "from tests.analysis.made_up import cascade\nmine = cascade(cheap_signal=0.8, keep_top=2)"
    )
    Path("tasks.jsonl").write_text("".join(f'"task {number}"\n' for number in range(30)))
    env = {"PYTHONPATH": str(Path(__file__).parents[2])}
    batch = ["batch", "mine.py", "tasks.jsonl", "--out", "out.jsonl", "--no-prefect"]
    cli(*batch, env=env)
    printed = cli("tune", "mine.py", env=env).stdout
    assert printed.startswith("too few runs") and "--no-cuts" in printed
    cli(*batch, "--no-cuts", env=env)
    found = json.loads(cli("tune", "mine.py", "--json", "--html", "tune.html", env=env).stdout)
    assert (found["verdict"], found["runs"]) == ("cut", 30)
    assert "<polyline" in Path("tune.html").read_text()


def test_what_cannot_be_tuned_is_refused():
    with pytest.raises(ConfigError, match="quality=95"):
        tune(cascade(cheap_signal=1), quality=95)
    with pytest.raises(ConfigError, match="nothing to tune"):
        tune(cascade(cheap_signal=1, policy="first_above", threshold=0.5))


@pytest.mark.parametrize(
    "settings",
    [{}, {"missing": "zero"}, {"missing": "reject"}, {"floor": {"last": 0.6, "first": 0.1}}],
    ids=str,
)
def test_the_simulation_picks_and_pays_as_the_engine_does(settings):
    def coarse(name, **options):
        def score(candidate):
            return random.Random(name + candidate.data).choice([None, 0, 0.25, 0.5, 0.5, 1])

        return scorer(score, name=name, **options)

    def selector(keeps):
        first = Stage([coarse("first"), noisy("spread", 0.5, scale="relative")], keeps[0])
        middle = Stage(
            [coarse("middle", scale="relative")], keeps[1], keep_margin=keeps[1] and 0.02
        )
        stages = [first, middle, Stage([coarse("last", cost=1)])]
        return Selector("s", generate=write, n=7, stages=stages, weights={"last": 3}, **settings)

    uncut = selector((None, None))
    results = run_many(uncut, 25)
    history = History("s", None)
    pools, _ = gather(history, uncut.settings)
    assert pools.count == 25
    cut_settings = selector((7, 7)).settings
    simulation = Simulation(pools, cut_settings, np.tile([1.0, 1, 1, 3], (25, 1)))
    for keeps in [(None, None), (4, 2), (2, None), (None, 1)]:
        winners, calls = simulation.run(keeps)
        for pool, stored in enumerate(reversed(results)):
            live = selector(keeps).run(stored.task, store="live.db", orchestrate=False)
            by_lot = sorted(stored.ranking, key=lambda e: lot_of(stored.run.setup.task_id, e.id))
            row = winners[pool]
            simulated = None if row == NOBODY else by_lot[row - 7 * pool].id
            assert (simulated, calls[pool, -1]) == (live.winner and live.winner.id, live.spent.cost)


@pytest.mark.parametrize(("suffix", "parse"), [(".toml", tomllib.loads), (".yaml", YAML().load)])
def test_a_config_file_gets_settings_in_its_own_format(suffix, parse):
    selector = cascade(cheap_signal=0.8)
    run_many(selector, 25)
    tuning = tune(selector)
    pasted = parse(tuning_sheet(tuning, suffix).sections[-1].code)
    assert pasted == {"weights": tuning.weights, "keep_top": tuning.keep_top[0]}
