import pickle
from collections import Counter

import pytest
from pydantic import BaseModel

import hone_select
from hone_select import (
    Budget,
    ConfigError,
    InputError,
    Selector,
    Stage,
    gate,
    generator,
    load,
    scorer,
)
from tests.scripted import select, table


def rhyme(candidate):
    return 1


def test_the_public_names_are_few_and_all_there():
    assert len(hone_select.__all__) == 24
    assert all(getattr(hone_select, name).__doc__ for name in hone_select.__all__)


ONE_STAGE = {"stages": [Stage([rhyme])]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n": 0}, "n=0: make it greater than or equal to 1"),
        ({"n": True}, "n=True: make it a valid integer"),
        ({"n": 10**9}, "n=1000000000: make it less than or equal to 100000"),
        ({"tie_margn": 0.1}, "tie_margn=0.1: no such setting; did you mean 'tie_margin'"),
        ({"tie_margin": float("nan")}, "tie_margin=nan: make it"),
        ({"policy": "best"}, "policy='best': make it 'argmax', 'first_above'"),
        ({"floor": 3, **ONE_STAGE}, "floor=3: make it less than or equal to 1$"),
        ({"floor": {"rhyme": 3}, **ONE_STAGE}, "floor.rhyme=3: make it less than or equal to 1$"),
        (
            {"weights": {"rhime": 2}, **ONE_STAGE},
            "'rhime', which is no scorer: did you mean 'rhyme'",
        ),
        ({"weights": {"rhyme": 0}, **ONE_STAGE}, "nothing to rank by"),
        ({"stages": [rhyme]}, r"make it a list of Stage"),
        ({"stages": [Stage([rhyme], keep_top=0)]}, "stages.0.keep_top=0: make it greater"),
        ({"stages": [Stage([rhyme]), Stage([rhyme])]}, "name='rhyme' is already taken"),
        ({"gates": ["rhyme"]}, "gates='rhyme': give a function"),
        ({"gates": [lambda: True]}, r"make it take \(candidate\) or \(candidate, task\)"),
        ({"vary": {"t": 0.7}}, "vary.t=0.7: make it a valid list"),
        ({"vary": {"t": []}}, r"vary.t=\[\]"),
        ({"budget": 100}, r"budget=100: make it a Budget"),
        ({"threshold": 0.5, **ONE_STAGE}, "set policy='first_above'"),
        ({"policy": "first_above", **ONE_STAGE}, "set both threshold and stages"),
        ({"policy": "first_above", "threshold": 4, **ONE_STAGE}, "threshold=4.0: make it a total"),
        (
            {"policy": "first_above", "threshold": 1, "stages": [Stage([rhyme], 2)]},
            "remove keep_top",
        ),
        ({"policy": "pairwise_tournament"}, "needs a judge: set pairwise="),
        ({"floor": 0.2, "stages": [Stage([scorer(scale="relative")(rhyme)])]}, "relative scale"),
        ({"input_schema": 3}, "input_schema=3: make it a type"),
    ],
)
def test_a_bad_setting_names_the_field_the_value_and_the_remedy(settings, message):
    with pytest.raises(ConfigError, match=message):
        Selector("s", **settings)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: scorer(scale=(1, 1)), r"scale=\(1, 1\): give \(worst, best\)"),
        (lambda: scorer(cost=-1), "cost=-1: make it greater"),
        (lambda: scorer(timeout=5), "did you mean 'timeout_seconds'"),
        (lambda: gate(samples=2), "only scorers take it"),
        (lambda: Budget(usd=-1), "usd=-1: make it greater"),
        (lambda: Selector("s").run("t", orchestrate=False), "set generate=, or pass candidates="),
    ],
)
def test_bad_options_fail_where_they_are_written(build, message):
    with pytest.raises(ConfigError, match=message):
        build()


def test_a_selector_never_changes_and_decorated_functions_stay_callable():
    weights = {"rhyme": 2}
    selector = Selector("s", weights=weights, **ONE_STAGE)
    weights["rhyme"] = 9
    with pytest.raises(AttributeError, match="replace"):
        selector.n = 5
    assert selector.replace(n=5).settings.weights == {"rhyme": 2}
    assert pickle.loads(pickle.dumps(selector)).fingerprint == selector.fingerprint
    assert scorer(version="2")(rhyme)(None) == 1


def test_the_task_is_passed_only_to_those_that_ask_for_it():
    def own_default(candidate, strict=False):
        return strict is False

    def by_keyword(candidate, strict=False, *, task):
        return task == "task"

    gates = [
        own_default,
        by_keyword,
        lambda c, brief: brief == "task",
        lambda *both: len(both) == 2,
    ]
    assert select(generate=lambda variation: variation.index, gates=gates).status == "selected"


def test_only_the_rewritten_task_reaches_components_and_the_store():
    seen, task = [], {"text": "call Ada on 555"}

    async def redact(task):
        task["text"] = "call [name]"

    result = select(task=task, generate=lambda task: seen.append(task) or "a", before=[redact], n=2)
    assert seen == [{"text": "call [name]"}] * 2 == [load(result.run_id).task] * 2
    assert task == {"text": "call Ada on 555"}


def test_after_hooks_run_once_and_a_failing_one_does_not_cost_the_winner():
    seen = []
    selector = Selector(
        "s", after=[lambda result: seen.append(result.winner.data), lambda result: 1 / 0]
    )
    result = selector.run("t", candidates=["a"], orchestrate=False)
    assert "failed: ZeroDivisionError" in load(result.run_id).warnings[0]
    selector.resume(result.run_id, orchestrate=False)
    assert seen == ["a"]


def test_a_task_that_breaks_the_input_schema_is_refused_without_quoting_it():
    class Brief(BaseModel):
        topic: str

    with pytest.raises(InputError, match=r"topic: Field required$"):
        select("a", task={"name": "private"}, input_schema=Brief)


def test_local_only_refuses_a_store_on_another_machine_before_connecting():
    with pytest.raises(ConfigError, match=r"me:\*\*\*@db.invalid/x is on another machine"):
        Selector("s", local_only=True).run(
            "t", store="postgresql://me:pw@db.invalid/x", orchestrate=False
        )


def interrupted_at(call_number, calls, **settings):
    def count(name):
        calls[name] += 1
        if calls.total() == call_number:
            raise KeyboardInterrupt

    write = generator(cost=1)(lambda task, variation: count("write") or variation.index)
    judge = scorer(cost=1, scale=(0, 9))(lambda candidate: count("judge") or candidate.data)
    return Selector("s", generate=write, n=4, stages=[Stage([judge])], **settings)


def test_an_interrupted_run_is_explained_and_resumed_without_repaying():
    calls, hooks = Counter(), []
    selector = interrupted_at(7, calls, before=hooks.append)
    with pytest.raises(KeyboardInterrupt):
        selector.run("t", orchestrate=False)
    unfinished = load("last")
    assert (unfinished.status, unfinished.winner, len(unfinished.ranking)) == (
        "unfinished",
        None,
        4,
    )
    assert sum(entry.total is not None for entry in unfinished.ranking) == 2
    resumed = selector.resume("last", orchestrate=False)
    assert (resumed.run_id, resumed.winner.data) == (unfinished.run_id, 3)
    assert (calls, hooks) == ({"write": 4, "judge": 5}, ["t"])


def test_spend_before_an_interruption_still_counts():
    selector = interrupted_at(7, Counter(), budget=Budget(cost=8))
    with pytest.raises(KeyboardInterrupt):
        selector.run("t", orchestrate=False)
    resumed = selector.replace(budget=Budget(cost=7)).resume("last", orchestrate=False)
    assert (resumed.spent.cost, resumed.decision.budget_stop) == (7, "cost")


def test_resume_refuses_a_changed_component_unless_it_had_answered_nothing():
    run_id = select("ab", table("x", {"a": 1, "b": 0}), table("y", {})).run_id

    def resume(x_version):
        x, y = table("x", {}, version=x_version), table("y", {"a": 1, "b": 0}, version="fixed")
        return Selector("test", stages=[Stage([x, y])]).resume(run_id, orchestrate=False)

    with pytest.raises(ConfigError, match="'x' changed since"):
        resume("2")
    assert resume(None).status == "selected"


def test_a_stored_ranking_can_be_selected_among_again():
    first = select([{"n": 1}, {"n": 2}], lambda candidate: candidate.data["n"] / 2)
    again = select(load(first.run_id).ranking, lambda candidate: 1 / candidate.data["n"])
    assert (again.winner.data, again.winner.id) == ({"n": 1}, first.ranking[1].id)
