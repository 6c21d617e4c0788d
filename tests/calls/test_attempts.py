"""Rule 13, retries, and rule 14, concurrency."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from hone_select import Budget, Selector, ServiceError, Stage, generator, load, scorer
from hone_select.calls.halt import Halt
from tests.scripted import select, table


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(Halt, "sleep", lambda self, seconds: slept.append(seconds))
    return slept


def http_error(status, **headers):
    request = httpx.Request("POST", "http://127.0.0.1/v1")
    response = httpx.Response(status, headers=headers, request=request)
    return httpx.HTTPStatusError("refused", request=request, response=response)


@pytest.mark.parametrize(
    ("fault", "attempts"),
    [(TimeoutError(), 3), (ConnectionResetError(), 3), (httpx.ReadError("x"), 3),
     (http_error(429), 3), (http_error(503), 3), (http_error(400), 1), (KeyError("bug"), 1),
     (http_error(429, **{"Retry-After": "3600"}), 1)],
)  # fmt: skip
def test_passing_faults_are_retried_twice_with_backoff_and_bugs_are_not(fault, attempts, waits):
    judge = table("judge", {"a": fault}, cost=1)
    result = select("a", judge)
    assert len(judge.asked) == result.spent.cost == attempts
    assert len(waits) == attempts - 1 and waits == sorted(set(waits))


def test_retry_after_is_obeyed_and_every_attempt_is_recorded(waits):
    faults = [http_error(429, **{"Retry-After": "7"})]

    def judge(candidate):
        if faults:
            raise faults.pop()
        return 1

    result = load(select("a", judge).run_id)
    assert (waits, result.winner.total) == ([7], 1)
    assert [call.ok for call in result.run.calls if call.component == "judge"] == [False, True]


def test_a_service_error_stops_every_lane():
    judge = table("judge", dict.fromkeys(range(50), ServiceError("wrong key")), concurrency=2)
    with pytest.raises(ServiceError, match="judge: wrong key"):
        select(range(50), judge)
    assert len(judge.asked) <= 2


class Gauge:
    def __init__(self):
        self.now = self.most = 0
        self._lock = threading.Lock()

    def step(self, change):
        with self._lock:
            self.now += change
            self.most = max(self.most, self.now)

    def work(self, candidate, seconds=0.01):
        self.step(1)
        time.sleep(seconds)
        self.step(-1)
        return 1


def test_sync_functions_run_one_at_a_time_even_across_selections():
    gauge = Gauge()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda task: select("abc", gauge.work, task=task), range(4)))
    assert gauge.most == 1


def test_declared_concurrency_is_reached_and_not_passed():
    gauge, together = Gauge(), threading.Barrier(3, timeout=30)

    @scorer(concurrency=3)
    def judge(candidate):
        together.wait()
        return gauge.work(candidate)

    assert select(range(9), judge).status == "selected"
    assert gauge.most <= 3


def test_async_functions_run_eight_at_a_time_on_the_callers_loop():
    gauge, loops = Gauge(), set()

    async def main():
        together = asyncio.Barrier(8)

        async def judge(candidate):
            loops.add(asyncio.get_running_loop())
            gauge.step(1)
            await asyncio.wait_for(together.wait(), 30)
            gauge.step(-1)
            return 1

        await Selector("s", stages=[Stage([judge])]).arun(
            0, candidates=range(16), orchestrate=False
        )
        return asyncio.get_running_loop()

    loop = asyncio.run(main())
    assert (loops, gauge.most) == ({loop}, 8)


def test_several_generators_run_in_parallel():
    together = threading.Barrier(2, timeout=30)
    result = select(generate=[lambda task: together.wait(), lambda task: together.wait()])
    assert {entry.data for entry in result.ranking} == {0, 1}


def test_a_timed_out_call_holds_its_resource_until_it_really_ends():
    gauge = Gauge()
    slow = scorer(resource="gpu", timeout_seconds=0.05, retries=0, name="slow")(
        lambda c: gauge.work(c, 0.2)
    )
    other = scorer(resource="gpu", concurrency=4, name="other")(lambda c: gauge.work(c))
    result = select("ab", slow, other)
    assert (gauge.most, result.status) == (1, "degraded")
    assert result.winner.scores["slow"].error == "timed out after 0.05 s"


def test_one_hung_call_does_not_starve_the_others(never):
    judge = scorer(timeout_seconds=0.3, retries=0)(lambda c: never.wait() if c.data == "a" else 1)
    result = select("abc", judge)
    assert [entry.total for entry in result.ranking] == [1, 1, None]


def test_a_selection_inside_a_call_does_not_wait_for_that_calls_resource():
    inner = scorer(resource="gpu")(lambda candidate: 1)
    write = generator(resource="gpu")(lambda task, variation: select("a", inner).winner.data)
    assert select(generate=write, n=1).winner.data == "a"


def test_cancelling_arun_cancels_its_calls_and_leaves_an_unfinished_run():
    async def main():
        started, cancelled = asyncio.Event(), asyncio.Event()

        async def judge(candidate):
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        selection = Selector("s", stages=[Stage([judge])]).arun(
            0, candidates=["a"], orchestrate=False
        )
        running = asyncio.create_task(selection)
        await started.wait()
        running.cancel()
        await asyncio.wait_for(cancelled.wait(), 30)
        await asyncio.sleep(0.3)

    asyncio.run(main())
    assert load("last").status == "unfinished"


def test_a_function_can_run_a_selection_that_uses_it():
    def write(task):
        return (
            f"song of {selector.run('verse', orchestrate=False).winner.data}"
            if task == "song"
            else task
        )

    selector = Selector("nested", generate=write, n=1, budget=Budget(seconds=30))
    assert selector.run("song", orchestrate=False).winner.data == "song of verse"


def test_a_late_generator_does_not_write_over_the_next_ones_file():
    path, second_has_written = Path("out.txt").resolve(), threading.Event()

    @generator(timeout_seconds=1, retries=0)
    def render(variation):
        if variation.index == 0:
            second_has_written.wait(1.2)
        path.write_text(f"render {variation.index}")
        second_has_written.set()
        time.sleep(0.1)
        return path

    assert select(generate=render, n=2).winner.data.read_text() == "render 1"
