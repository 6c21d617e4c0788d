import asyncio
import contextvars
import itertools
import json
import threading
from collections import Counter

import pytest
from prefect import flow, task
from prefect.context import FlowRunContext
from prefect.settings import (
    PREFECT_API_URL,
    PREFECT_CLIENT_MAX_RETRIES,
    PREFECT_RESULTS_PERSIST_BY_DEFAULT,
    PREFECT_TASKS_REFRESH_CACHE,
    temporary_settings,
)

from hone_select import Selector, ServiceError, Stage, load, scorer
from hone_select.stages import aggregate


def counting_selector(calls, critic_version="1", **settings):
    def write(task, variation):
        calls["write"] += 1
        return "x" * (variation.index + 1)

    def short(candidate):
        return len(candidate.data) < 4

    @scorer(version="1", scale=(0, 10))
    def length(candidate):
        calls["length"] += 1
        return len(candidate.data)

    @scorer(version=critic_version, cost=1)
    def critic(candidate):
        calls["critic"] += 1
        return 0.5

    stages = [Stage([length], keep_top=2), Stage([critic])]
    return Selector("demo", generate=write, n=4, gates=[short], stages=stages, **settings)


def test_the_page_has_a_connected_graph_a_log_line_a_stage_and_an_artifact(server):
    selector = counting_selector(Counter(), pairwise=lambda a, b: "tie", tie_margin=0.5)
    result = selector.run("topic")

    tasks = server.tasks_of(result)
    order = ["generate", "gate", "length", "aggregate stage 1", "critic", "aggregate stage 2"]
    order += ["escalate", "select"]
    assert set(tasks) == set(order)
    for earlier, later in itertools.pairwise(order):
        assert [i["id"] for i in tasks[later]["task_inputs"]["wait_for"]] == [tasks[earlier]["id"]]
    assert {run["empirical_policy"]["retries"] for run in tasks.values()} == {2}
    spans = {span.name: span.attributes for span in load(result.run_id).run.spans}
    assert all(spans[name]["prefect.task_run.id"] == tasks[name]["id"] for name in order)

    own = {"flow_run_id": {"any_": [result.run.link.flow_run_id]}}
    lines = lambda: [log["message"] for log in server.read("logs", logs=own)]  # noqa: E731
    server.eventually(lambda: "select: selected: candidate 3" in lines())
    assert all(sum(line.startswith(f"{name}: ") for line in lines()) == 1 for name in order)
    (artifact,) = server.read("artifacts", artifacts=own)
    assert "candidate 3 of 4 won" in artifact["description"]
    assert f"hone-select explain {result.run_id[:12]}" in artifact["data"]
    assert "cut after stage 1" in artifact["data"]


def test_a_repeat_is_cached_and_a_bumped_version_recomputes_that_scorer_alone(server):
    calls = Counter()
    first = counting_selector(calls).run("topic")
    repeat = counting_selector(calls).run("topic")
    bumped = counting_selector(calls, critic_version="2").run("topic")

    def states(result):
        return [server.tasks_of(result)[name]["state_name"] for name in ("length", "critic")]

    assert states(first) == ["Completed", "Completed"]
    assert states(repeat) == ["Cached", "Cached"]
    assert states(bumped) == ["Cached", "Completed"]
    assert (calls["length"], calls["critic"]) == (3, 4)
    assert repeat.spent.cost == 0
    assert load(repeat.run_id).winner.scores["critic"].value == 0.5

    with temporary_settings({PREFECT_TASKS_REFRESH_CACHE: True}):
        assert states(counting_selector(calls).run("topic")) == ["Completed", "Completed"]
    assert (calls["length"], calls["critic"]) == (6, 6)


def test_a_task_that_holds_an_error_is_not_cached(server):
    asked = []

    @scorer(version="1")
    def flaky(candidate):
        asked.append(candidate.data)
        return None if asked == ["a"] or asked == ["b", "a"] else 0.5

    selector = Selector("demo", stages=[Stage([flaky])])
    selector.run("t", candidates=["a", "b"])
    again = selector.run("t", candidates=["a", "b"])
    assert server.tasks_of(again)["flaky"]["state_name"] == "Completed"
    assert sorted(asked) == ["a", "a", "b"]


def test_it_is_a_subflow_of_a_flow_a_task_a_thread_and_an_async_flow(server):
    selector = counting_selector(Counter())
    results = []

    @flow
    def parent():
        results.append(selector.run("direct"))
        results.append(task(selector.run, name="inner")("in a task"))
        run = contextvars.copy_context().run
        thread = threading.Thread(target=run, args=[lambda: results.append(selector.run("thread"))])
        thread.start()
        thread.join()
        return str(FlowRunContext.get().flow_run.id)

    @flow
    async def async_parent():
        results.extend(await asyncio.gather(selector.arun("one"), selector.arun("two")))
        # As in a notebook, whose loop is running when a cell calls run().
        results.append(selector.run("blocking"))
        return str(FlowRunContext.get().flow_run.id)

    parents = [parent()] * 3 + [asyncio.run(async_parent())] * 3
    assert [result.winner.data for result in results] == ["xxx"] * 6
    assert [result.run.link.parent_flow_run_id for result in results] == parents
    own = server.read(
        "flow_runs", flow_runs={"id": {"any_": [r.run.link.flow_run_id for r in results]}}
    )
    assert len(own) == 6 and all(run["parent_task_run_id"] for run in own)
    assert load(results[0].run.link.flow_run_id).run_id == results[0].run_id


def test_no_secret_closure_or_large_task_reaches_the_server(server):
    in_closure = "closure-" + "c0ffee"

    class Writer:
        api_key = "key-on-the-" + "object"

        def __call__(self, task, variation):
            if variation.index:
                raise ValueError(f"{self.api_key} and {task['api_key']} were refused")
            return f"draft {len(in_closure)}"

    brief = {"api_key": "key-in-the-" + "task", "text": "word " * 200_000}
    result = Selector("demo", generate=Writer(), n=2).run(brief)

    tasks = server.tasks_of(result)
    own = {"flow_runs": {"id": {"any_": [result.run.link.flow_run_id]}}}
    logs = {"logs": {"flow_run_id": {"any_": [result.run.link.flow_run_id]}}}
    server.eventually(lambda: "were refused" in json.dumps(server.read("logs", **logs)))
    sent = json.dumps(
        [
            tasks,
            server.read("flow_runs", **own),
            server.read("artifacts", **own),
            server.read("logs", **logs),
        ]
    )
    assert len(sent) < 30_000
    assert not any(secret in sent for secret in (in_closure, Writer.api_key, brief["api_key"]))


@pytest.mark.parametrize("nested", [False, True])
def test_a_retried_parent_repays_nothing_and_asks_failed_calls_again(server, nested):
    calls, attempts = Counter(), []

    def write(task, variation):
        calls["write"] += 1
        return f"{task} {calls['write']}"

    def judge(candidate):
        calls["judge"] += 1
        return None if calls["judge"] == 1 else 0.5

    selector = Selector(
        "demo",
        generate=write,
        n=2,
        stages=[Stage([judge])],
        before=lambda task: calls.update(["before"]),
    )

    def select_twice():
        attempts.append([selector.run("same"), selector.run("same")])

    @flow(retries=1, persist_result=True)
    def parent():
        (flow(select_twice, persist_result=False) if nested else select_twice)()
        if len(attempts) == 1:
            raise RuntimeError("a later step failed")
        return selector.run("another task").winner.data

    assert parent().startswith("another task")
    assert calls == {"write": 6, "judge": 7, "before": 3}
    ids = [[result.run_id for result in attempt] for attempt in attempts]
    assert ids[0] == ids[1] and len(set(ids[0])) == 2


def test_a_users_own_tasks_give_fresh_values_even_when_results_persist(server):
    counter = itertools.count()

    @task
    def sample(prompt):
        return next(counter)

    @task
    def explode():
        raise ValueError("caught by the scorer")

    @scorer(version="1", scale=(0, 100))
    def judge(candidate):
        with pytest.raises(ValueError):
            explode()
        return sample("the same prompt")

    selector = Selector(
        "demo", generate=lambda task, variation: sample(task), stages=[Stage([judge])]
    )
    with temporary_settings({PREFECT_RESULTS_PERSIST_BY_DEFAULT: True}):
        result = flow(lambda: [selector.run("t").run_id], name="parent", persist_result=True)()
    ranking = load(result[0]).ranking
    assert len({entry.data for entry in ranking}) == 3
    assert len({entry.scores["judge"].value for entry in ranking}) == 3
    rescored = selector.run("t", candidates=ranking)
    assert server.tasks_of(rescored)["judge"]["state_name"] == "Cached"


def test_flows_and_tasks_are_components_and_each_flow_is_a_child_run(server):
    @flow
    def plain(task, variation):
        return "plain"

    @flow
    async def fancy(task, variation):
        return "very fancy"

    @task
    async def length(candidate):
        return len(candidate.data) / 10

    result = Selector("demo", generate=[plain, fancy], stages=[Stage([length])]).run("t")
    assert (result.winner.data, result.winner.generator) == ("very fancy", "fancy")
    parent = {"parent_flow_run_id": {"any_": [result.run.link.flow_run_id]}}
    assert len(server.read("flow_runs", flow_runs=parent)) == 2


def test_a_stage_that_is_retried_repeats_no_call(server, monkeypatch):
    calls, faults = Counter(), [OSError("a fault of the stage itself")]
    real = aggregate.totalled

    def totalled(*arguments):
        if faults:
            raise faults.pop()
        return real(*arguments)

    monkeypatch.setattr(aggregate, "totalled", totalled)
    result = counting_selector(calls).run("t")
    assert server.tasks_of(result)["aggregate stage 1"]["run_count"] == 2
    assert calls == {"write": 4, "length": 3, "critic": 2}


def test_a_refused_key_stops_the_run_without_a_stage_retry(server):
    calls = []

    def write(task, variation):
        calls.append(1)
        raise ServiceError("the key was refused")

    with pytest.raises(ServiceError, match="write: the key was refused"):
        Selector("demo", generate=write).run("t")
    assert len(calls) == 1
    assert load("last").status == "unfinished"


def test_a_server_that_does_not_answer_is_named_before_any_spend():
    import socket

    calls = Counter()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/api"
        with (
            temporary_settings({PREFECT_API_URL: url, PREFECT_CLIENT_MAX_RETRIES: 0}),
            pytest.raises(ServiceError, match="does not answer"),
        ):
            counting_selector(calls).run("t")
    assert not calls
