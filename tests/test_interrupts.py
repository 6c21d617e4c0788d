"""Wherever a signal strikes, the run stops, and the same process can go on with it."""

import asyncio
import faulthandler
import signal
import sys
import threading

import pytest

from hone_select import Budget, Selector, Stage, generator, interrupts, load, scorer
from hone_select.batch import run_batch
from hone_select.calls import turns
from hone_select.commands import CommandScorer
from hone_select.errors import ServiceError, TransientError
from hone_select.session import Request
from tests.scripted import select, table


@pytest.fixture(autouse=True)
def no_hang():
    """No signal handler can be trusted to end these tests, so a hang ends the process."""
    faulthandler.dump_traceback_later(600, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


def interrupt_at(point, run):
    """Sends Ctrl-C at the run's nth function call or return. Gives what it raised."""
    seen = 0

    def count(frame, event, _argument):
        nonlocal seen
        if (event, frame.f_code.co_qualname) == ("return", "Session.execute"):
            sys.setprofile(None)
        elif seen or frame.f_code.co_qualname == "Session._account":
            seen += event in ("call", "c_return")
            if seen == point:
                sys.setprofile(None)
                signal.raise_signal(signal.SIGINT)

    sys.setprofile(count)
    try:
        run()
    except KeyboardInterrupt as interrupt:
        return interrupt
    finally:
        sys.setprofile(None)
    assert seen < point, f"the interrupt at {point} was swallowed"
    return None


@pytest.mark.parametrize("stride", [41, pytest.param(3, marks=pytest.mark.slow)])
def test_ctrl_c_in_our_own_code_leaves_no_lock_turn_or_reservation_held(stride):
    """It used to leave the store's lock held, so that recording the stop hung for ever."""

    @generator(cost=1)
    def write(task, variation):
        return "ab"[variation.index]

    @scorer(cost=1, resource="gpu")
    async def awaited(candidate):
        return 0.5

    plain = table("plain", {"a": 0.1, "b": 0.9}, cost=1, resource="gpu")
    command = CommandScorer("command", ["echo", "1"], cost=1)
    stages = [Stage([plain, awaited], keep_top=1), Stage([command])]
    selector = Selector("test", generate=write, n=2, stages=stages)
    whole = selector.run("t", orchestrate=False).spent.cost

    for point in range(1, 10**6, stride):
        request = Request("t", budget=Budget(cost=whole + 1), run_id=f"{point:032x}")
        # Kept, as a notebook keeps it, so that nothing is freed along with its traceback.
        interrupt = interrupt_at(point, lambda r=request: selector.serve(r, orchestrate=False))
        if interrupt is None:
            break
        result = selector.resume(request.run_id, budget=request.budget, orchestrate=False)
        assert (result.winner.data, result.decision.budget_stop) == ("b", None), point
        assert whole <= result.spent.cost <= whole + 1, point
    assert point > 1000
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def hangs(candidate):
    threading.Event().wait(600)


async def hangs_awaited(candidate):
    await asyncio.sleep(600)


def asks_to_wait(candidate):
    raise TransientError("busy", retry_after_seconds=100)


@pytest.mark.parametrize(
    "slow",
    [
        hangs,
        hangs_awaited,
        asks_to_wait,
        scorer(concurrency=2)(hangs),
        scorer(timeout_seconds=600)(hangs),
        CommandScorer("mute", ["sh", "-c", "exec sleep 600 >&- 2>&-"]),
    ],
)
def test_ctrl_c_ends_every_kind_of_wait(slow):
    timer = threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])

    def starts_the_timer(candidate):
        if candidate.data == "b":
            timer.start()
        return True

    with pytest.raises(KeyboardInterrupt):
        select("ab", slow, gates=[starts_the_timer])
    assert load("last").status == "unfinished"


def test_a_handler_that_raises_nothing_is_called_at_once_and_one_set_by_user_code_stays():
    heard = []

    def own(_number, _frame):
        heard.append("own")

    def signals(candidate):
        signal.raise_signal(signal.SIGTERM)
        signal.signal(signal.SIGTERM, own)
        return 1

    before = signal.signal(signal.SIGTERM, lambda *_: heard.append("first"))
    try:
        assert select("ab", signals).status == "selected"
        assert (heard, signal.getsignal(signal.SIGTERM)) == (["first", "own"], own)
    finally:
        signal.signal(signal.SIGTERM, before)


def test_an_echo_waits_too_but_a_later_signal_gets_through(monkeypatch):
    reached = []
    with pytest.raises(KeyboardInterrupt), interrupts.deferred():
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        reached.append("echo")
        monkeypatch.setattr(interrupts, "_INSISTS_AFTER_SECONDS", 0)
        signal.raise_signal(signal.SIGINT)
        reached.append("later")
    assert reached == ["echo"]


def test_a_run_that_stops_gives_a_shared_budget_back_what_it_had_only_reserved():
    budget = Budget(cost=5)
    refused = table("refused", dict.fromkeys("abcd", ServiceError("wrong key")), cost=1)
    with pytest.raises(ServiceError):
        Selector("x", stages=[Stage([refused])]).run(
            "t", candidates=list("abcd"), budget=budget, orchestrate=False
        )
    works = table("works", dict.fromkeys("abcdef", 1), cost=1)
    Selector("x", stages=[Stage([works])]).run(
        "t", candidates=list("abcdef"), budget=budget, orchestrate=False
    )
    assert len(works.asked) == 4


def test_a_cancelled_arun_gives_it_back_at_once_though_its_call_goes_on(never):
    budget, entered = Budget(cost=5), threading.Event()
    slow = scorer(name="slow", cost=1)(lambda candidate: entered.set() or never.wait(600))
    works = table("works", dict.fromkeys("abcdef", 1), cost=1)

    def arun(judge):
        selector = Selector("x", stages=[Stage([judge])])
        return selector.arun("t", candidates=list("abcdef"), budget=budget, orchestrate=False)

    async def cancel_one_and_run_another():
        running = asyncio.create_task(arun(slow))
        await asyncio.to_thread(entered.wait)
        running.cancel()
        await asyncio.wait([running])
        await arun(works)

    asyncio.run(cancel_one_and_run_another())
    assert len(works.asked) == 4


@pytest.mark.parametrize("where", ["scorer", "after", "batch"])
def test_a_handler_that_exits_is_not_taken_for_a_fault_of_user_code(where):
    asked = []

    def signals(candidate):
        asked.append(candidate)
        signal.raise_signal(signal.SIGTERM)

    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        with pytest.raises(SystemExit, match="143"):
            if where == "batch":
                selector = Selector("x", generate=lambda task: task, stages=[Stage([signals])])
                run_batch(selector, list("abc"), out="out.jsonl", concurrency=1, orchestrate=False)
            else:
                select("abc", signals) if where == "scorer" else select("abc", after=signals)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert len(asked) == 1


def test_an_alarm_that_a_scorer_set_fails_only_its_own_call():
    def too_slow(_number, _frame):
        raise ValueError("too slow")

    def times_itself(candidate):
        return signal.raise_signal(signal.SIGALRM) if candidate.data == "a" else 1

    before = signal.signal(signal.SIGALRM, too_slow)
    try:
        result = select("ab", times_itself)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert result.winner.data == "b"
    assert "too slow" in result.ranking[1].scores["times_itself"].error


def test_a_resource_that_a_stopped_call_still_holds_is_not_waited_for_for_ever(monkeypatch, never):
    monkeypatch.setattr(turns, "OVERDUE_PATIENCE_SECONDS", 0.1)

    @scorer(resource="stuck", timeout_seconds=600)
    def stuck(candidate):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return never.wait(600)

    with pytest.raises(KeyboardInterrupt):
        select("a", stuck)
    result = select("a", table("next", {"a": 1}, resource="stuck"))
    assert "is held by a call" in result.ranking[0].scores["next"].error
