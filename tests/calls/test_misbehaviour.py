"""Whatever user code does is recorded, or refused clearly."""

import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

from hone_select import Candidate, InputError, Score, Selector, Stage, load
from tests.scripted import select, table


def holding_itself():
    loop = []
    loop.append(loop)
    return loop


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: None, "returned None"),
        (object, "type object cannot be recorded"),
        (lambda: (n for n in range(3)), "type generator cannot be recorded"),
        (holding_itself, "nested over 50 levels"),
        (lambda: "x" * 17 * 2**20, "over 16 MB"),
        (lambda: [["x" * 2**20] * 1000] * 1000, "over 16 MB"),
        (lambda: 10**5000, "type int cannot be recorded"),
        (lambda: Path("vanished.wav"), "vanished.wav is not a file"),
        (lambda: Candidate("x", {"audio": "vanished.wav"}), "vanished.wav is not a file"),
        (lambda: Candidate("x", ["a.wav"]), "a dict from names to paths"),
        (lambda: sys.exit(3), "SystemExit: 3"),
    ],
)
def test_a_bad_generation_is_recorded_and_the_rest_go_on(make, cause):
    result = select(generate=lambda task, variation: make() if variation.index else "fine", n=2)
    assert result.winner.data == "fine"
    assert cause in load(result.run_id).run.generations[1].error


def test_an_async_function_that_exits_does_not_stop_the_loop():
    async def judge(candidate):
        return sys.exit(1) if candidate.data == "a" else 1

    assert select("ab", judge).winner.data == "b"


def test_changing_the_task_or_a_candidate_affects_nobody_else():
    seen = []

    def vandal(candidate, task):
        seen.append((list(candidate.data), dict(task)))
        candidate.data.clear()
        task.clear()
        return True

    task, candidates = {"topic": "rain"}, [[1], [2]]
    result = select(candidates, lambda c, task: vandal(c, task), task=task, gates=[vandal])
    assert sorted(seen, key=str) == [([n], {"topic": "rain"}) for n in (1, 1, 2, 2)]
    assert (task, candidates, len(result.winner.data)) == ({"topic": "rain"}, [[1], [2]], 1)


def test_a_generator_that_reuses_one_list_gives_distinct_candidates():
    lines = []
    result = select(generate=lambda task, variation: lines.append(variation.index) or lines)
    assert sorted(entry.data for entry in result.ranking) == [[0], [0, 1], [0, 1, 2]]


def test_lone_surrogates_and_huge_messages_are_kept_and_can_be_shown():
    class Unprintable(Exception):
        def __str__(self):
            raise RuntimeError

    odd = "half \ud83d of it\x00"
    answers = {odd: Score(1, reason=odd), "b": ValueError(odd * 10**5), "c": Unprintable()}
    result = load(select(answers, table("judge", answers), task={odd: odd}).run_id)
    assert (result.winner.data, result.task) == (odd, {odd: odd})
    assert len(result.find("2").scores["judge"].error) < 200_000
    assert b"half \\ud83d of it\\x00" in result.explain().encode()


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (
            {"task": {"client": object()}, "candidates": ["a"]},
            "the task cannot be used.*type object",
        ),
        ({"task": "t", "candidates": "abc"}, "make it a list of candidates"),
        ({"task": "t", "candidates": ["a", object()]}, "candidate 2 cannot be used"),
        ({"task": "t", "candidates": range(10**9)}, "over 100,000 candidates"),
    ],
)
def test_an_unusable_request_is_refused_before_any_call(request_, cause):
    judge = table("judge", {})
    with pytest.raises(InputError, match=cause):
        Selector("s", stages=[Stage([judge])]).run(**request_, orchestrate=False)
    assert judge.asked == []


def test_no_key_or_password_reaches_the_store_or_the_explanation(monkeypatch):
    secrets = ["from-the-environment", "in-the-task-1234", "sk-" + "a1" * 12, "hunter2"]
    monkeypatch.setenv("ACME_API_KEY", secrets[0])

    def judge(candidate, task):
        text = (
            f"{secrets[0]} {task['auth']['api_key']} {secrets[2]} postgresql://me:{secrets[3]}@db/x"
        )
        if candidate.data == "a":
            raise ValueError(text)
        return Score(1, reason=text)

    result = select(
        "ab",
        judge,
        task={"auth": {"api_key": secrets[1]}, "db": f"postgresql://me:{secrets[3]}@db/x"},
    )
    with sqlite3.connect(".hone/select/spans.db") as connection:
        shown = "\n".join([*connection.iterdump(), result.explain(), result.explain("2")])
    assert "[hidden]" in shown and not [secret for secret in secrets if secret in shown]


def test_files_that_could_not_be_kept_are_not_deleted():
    def render(variation):
        (variation.workdir / "paid.png").write_text("x")
        return variation.workdir

    folder = Path(select(generate=render, n=1).reason.rpartition("is left in ")[2])
    assert (folder / "paid.png").exists()
    shutil.rmtree(folder)


def test_scores_off_the_scale_are_warned_of():
    result = select([1, 5], lambda candidate: candidate.data)
    assert result.warnings == ["scorer gave 1 score outside its scale: is its scale= right?"]
