import time
import uuid

import httpx
import pytest
from prefect.concurrency.sync import concurrency

from hone_select import Budget, ConfigError, Selector, Stage, generator, scorer
from hone_select.batch import run_batch
from tests.scripted import table


@pytest.fixture
def limit(server):
    name = f"gpu-{uuid.uuid4().hex}"
    server.send("v2/concurrency_limits/", {"name": name, "limit": 1})
    return name


def slots_taken(server, limit):
    found = httpx.get(f"{server.url}/v2/concurrency_limits/{limit}", timeout=60)
    return found.json()["active_slots"]


@pytest.mark.parametrize("bulk", [pytest.param(False, marks=pytest.mark.slow), True])
def test_calls_hold_a_slot_and_give_it_back_even_when_they_fail(server, limit, bulk):
    running, seen = [], []

    @generator(global_limit=limit, concurrency=2)
    def render(task, variation):
        running.append(variation.index)
        time.sleep(0.2)
        seen.append((len(running), slots_taken(server, limit)))
        running.remove(variation.index)
        return 1 / variation.index

    summary = run_batch(Selector("s", generate=render, n=2), ["a"], out="out.jsonl", bulk=bulk)
    assert (summary.winners, seen, slots_taken(server, limit)) == (1, [(1, 1)] * 2, 0)


@pytest.mark.slow
def test_a_deadline_ends_the_wait_for_a_slot(limit):
    render = generator(global_limit=limit)(lambda task: "made")
    with concurrency(limit, strict=True):
        result = Selector("s", generate=render, n=1, budget=Budget(seconds=2)).run("a")
    assert (result.status, result.decision.budget_stop) == ("no_winner", "seconds")


@pytest.mark.parametrize(
    ("orchestrate", "message"),
    [(True, "prefect gcl create absent --limit"), (False, "needs Prefect")],
)
def test_a_limit_that_cannot_be_had_is_refused_before_anything_is_made(
    server, orchestrate, message
):
    made = []
    judge = scorer(name="judge", global_limit="absent")(lambda candidate: 1)
    selector = Selector("s", generate=lambda task: made.append(1) or "x", stages=[Stage([judge])])
    with pytest.raises(ConfigError, match=message):
        selector.run("a", orchestrate=orchestrate)
    assert not made


def test_an_answer_is_kept_when_its_slot_cannot_be_given_back(limit, monkeypatch):
    """The stage used to be retried, and paid again past the cap."""

    def server_is_gone(_lease):
        raise httpx.ConnectError("gone")

    monkeypatch.setattr(
        "prefect.concurrency._sync.release_concurrency_slots_with_lease", server_is_gone
    )
    judge = table("judge", {"a": 1}, cost=1, global_limit=limit)
    result = Selector("s", stages=[Stage([judge])], budget=Budget(cost=1)).run(
        "t", candidates=["a"]
    )
    assert (result.winner.total, result.spent.cost, judge.asked) == (1, 1, ["a"])
