import csv
import json
import threading
from pathlib import Path

import pytest

from hone_select import (
    Budget,
    ConfigError,
    InputError,
    Selector,
    ServiceError,
    Stage,
    generator,
    load,
    scorer,
)
from hone_select.batch import run_batch
from hone_select.store.runs import list_runs


class Bench:
    """A selector whose calls are counted, and whose faults can be switched."""

    def __init__(self, **choices):
        self.made, self.judged, self.faults = [], [], {}

        @generator(cost=1)
        def write(task, variation):
            if fault := self.faults.get(("write", task)):
                raise fault
            self.made.append(task)
            return f"{task}{'!' * variation.index}"

        def length(candidate):
            return len(candidate.data) / 100

        def judge(candidate, task):
            if fault := self.faults.get(("judge", task)):
                raise fault
            self.judged.append(task)
            return 0.5

        def check(task):
            if fault := self.faults.get(("before", task)):
                raise fault

        stages = [Stage([length, judge])]
        self.selector = Selector("s", generate=write, n=2, stages=stages, before=check, **choices)

    def run(self, tasks, out="out.jsonl", **options):
        self.made.clear()
        self.judged.clear()
        return run_batch(self.selector, tasks, out=out, orchestrate=False, **options)


def lines(path="out.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def statuses():
    return [line["status"] for line in lines()]


def test_each_line_has_the_task_and_its_winner_and_a_record():
    Bench().run(["a", {"id": "007", "task": "b", "candidates": ["x", "yy"]}])
    first, second = lines()
    winner = load(first["run_id"]).winner
    assert (first["task"], first["status"]) == ("a", "selected")
    assert first["winner"] == {"id": winner.id, "data": "a!", "files": {}, "total": winner.total}
    assert (second["id"], second["winner"]["data"]) == ("007", "yy")


def test_a_winners_files_are_named_where_the_store_keeps_them():
    def draw(task, variation):
        (path := variation.workdir / "a.txt").write_text(task)
        return path

    run_batch(Selector("s", generate=draw, n=1), ["ink"], out="out.jsonl", orchestrate=False)
    (kept,) = lines()[0]["winner"]["files"].values()
    assert Path(kept).read_text() == "ink"


def test_results_keep_the_input_order_when_the_first_item_ends_last():
    last_ended = threading.Event()

    @generator(concurrency=2)
    def write(task, variation):
        assert task != 0 or last_ended.wait(30)
        return task

    def after(result):
        if result.task == 5:
            last_ended.set()

    selector = Selector("s", generate=write, n=1, after=after)
    run_batch(selector, range(6), out="out.jsonl", orchestrate=False)
    assert [line["winner"]["data"] for line in lines()] == list(range(6))


def test_no_more_items_run_at_once_than_asked():
    together, running, seen = threading.Barrier(3, timeout=30), set(), []

    def before(task):
        running.add(task)
        together.wait()
        seen.append(len(running))

    selector = Selector(
        "s", generate=lambda task: task, before=before, after=lambda r: running.remove(r.task)
    )
    summary = run_batch(selector, range(9), out="out.jsonl", concurrency=3, orchestrate=False)
    assert (summary.winners, max(seen)) == (9, 3)


def test_a_rerun_calls_nothing_and_writes_the_same_file():
    bench = Bench()
    bench.run(["a", "b", "a"])
    before = Path("out.jsonl").read_bytes()
    assert len({line["run_id"] for line in lines()}) == 3
    assert bench.run(["a", "b", "a"]).reused == 3
    assert (bench.made, bench.judged, Path("out.jsonl").read_bytes()) == ([], [], before)


def test_only_a_changed_or_new_row_is_selected_wherever_the_others_moved():
    bench = Bench()
    bench.run(["a", "b", {"task": "c", "candidates": ["x"]}])
    bench.run(["new", {"task": "c", "candidates": ["y"]}, "b", "a"])
    assert (set(bench.made), set(bench.judged)) == ({"new"}, {"new", "c"})


@pytest.mark.parametrize("change", [{"seed": 1}, {"name": "again"}, {}])
def test_another_seed_name_or_selector_is_selected_afresh(change):
    bench = Bench()
    bench.run(["a"])
    if not change:
        bench.selector = bench.selector.replace(weights={"judge": 2})
    assert bench.run(["a"], **change).reused == 0
    assert bench.made == ["a", "a"]


@pytest.mark.parametrize("options", [{}, {"bulk": True}, {"concurrency": 3}])
def test_bad_items_stop_nothing_and_a_rerun_finishes_them_without_repaying(options):
    bench, tasks = Bench(), ["hook", "dry", "down", "fine"]
    bench.faults = {
        ("before", "hook"): SystemExit("no"),
        ("write", "dry"): ValueError(),
        ("judge", "down"): ValueError(),
    }
    summary = bench.run(tasks, **options)
    assert statuses() == ["error", "no_winner", "degraded", "selected"]
    assert lines()[0]["reason"] == "SystemExit: no"
    assert [problem.place for problem in summary.problems] == ["item 1", "item 2", "item 3"]
    bench.faults.clear()
    assert bench.run(tasks, **options).left == 0
    assert statuses() == ["selected"] * 4
    assert sorted(bench.made) == ["dry", "dry", "hook", "hook"]
    assert len(list_runs()) == 4


def test_a_task_that_cannot_be_recorded_is_one_bad_item():
    Bench().run([object(), "a"])
    assert statuses() == ["error", "selected"]


@pytest.mark.parametrize("concurrency", [1, 4])
def test_the_budget_holds_across_reruns_until_it_is_raised(concurrency):
    bench, tasks, paid = Bench(), list("abcdefghij"), 0
    for order in (tasks, tasks[::-1]):
        summary = bench.run(order, budget=Budget(cost=5), concurrency=concurrency)
        paid += len(bench.made)
        assert (paid, summary.spent.cost, summary.budget_stop) == (5, 5, "cost")
    assert "higher cap" in summary.advice
    assert bench.run(tasks, budget=Budget(cost=20), concurrency=concurrency).left == 0
    assert paid + len(bench.made) == 20


def test_an_items_own_budget_does_not_stop_the_batch():
    summary = Bench(budget=Budget(cost=1)).run(list("abc"), budget=Budget(cost=50))
    assert (summary.winners, summary.budget_stop) == (3, None)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), ServiceError("wrong key")])
def test_a_batch_that_is_stopped_keeps_what_was_finished(fault):
    bench = Bench()
    bench.faults["judge", "b"] = fault
    with pytest.raises(type(fault)):
        bench.run(list("abc"))
    assert statuses() == ["selected", "unfinished", "unfinished"]
    bench.faults.clear()
    bench.run(list("abc"))
    assert bench.made == ["c", "c"]
    assert {path.name for path in Path().iterdir()} == {".hone", "out.jsonl"}


def test_the_same_batch_cannot_run_twice_at_once():
    bench, refusals = Bench(), []

    def again(_ended, _items):
        with pytest.raises(ServiceError, match="running already") as raised:
            bench.run(["a"], out="other.jsonl")
        refusals.append(raised)

    bench.run(["a"], progress=again)
    assert refusals and not Path("other.jsonl").exists()


def test_a_formula_stays_text_in_a_spreadsheet():
    texts = ["=1+1", "+1", "-1", "@x", " =1", "\t1", "007", "é\n,"]
    Bench().run([{"task": text, "candidates": [text]} for text in texts], out="out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    expected = [f"'{text}" for text in texts[:6]] + texts[6:]
    assert [row["task"] for row in rows] == [row["winner_data"] for row in rows] == expected
    assert Bench().run(["a"], out="out.csv").winners == 1


def test_a_secret_in_a_task_stays_out_of_the_results():
    selector = Selector("s", generate=lambda task: task["topic"])
    tasks = [{"topic": "a", "api_key": "hunter2-hunter2"}]
    run_batch(selector, tasks, out="out.jsonl", orchestrate=False)
    assert lines()[0]["task"] == {"topic": "a", "api_key": "[hidden]"}


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("tasks.jsonl", "is the task file"),
        ("link.jsonl", "is the task file"),
        ("notes.csv", "not as a batch wrote it"),
        ("out.txt", "name a .jsonl or .csv file"),
        ("notes.csv/out.jsonl", "cannot write results"),
    ],
)
def test_no_other_file_is_overwritten_and_nothing_is_spent(out, message):
    Path("tasks.jsonl").write_text('"a"\n')
    Path("link.jsonl").symlink_to("tasks.jsonl")
    Path("notes.csv").write_text("mine\n")
    bench = Bench()
    with pytest.raises(InputError, match=message):
        bench.run("tasks.jsonl", out=out)
    assert (Path("tasks.jsonl").read_text(), Path("notes.csv").read_text()) == ('"a"\n', "mine\n")
    assert not bench.made


def test_a_write_that_fails_leaves_the_earlier_results_whole(monkeypatch):
    def full(_file):
        raise OSError(28, "No space left on device")

    bench = Bench()
    bench.run(["a"])
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space left"):
        bench.run(["b"])
    assert [line["task"] for line in lines()] == ["a"]
    assert not list(Path().glob(".*.part"))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"concurrency": 0}, "concurrency=0"), ({"seed": "1"}, "seed='1'"), ({"shards": 2}, "shards")],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ConfigError, match=message):
        Bench().run(["a"], **options)


def test_a_row_without_candidates_is_refused_where_nothing_generates():
    selector = Selector("s", stages=[Stage([scorer(name="x")(lambda candidate: 1)])])
    with pytest.raises(InputError, match="item 2 has no candidates"):
        run_batch(selector, [{"task": 1, "candidates": [1]}, 2], out="o.jsonl", orchestrate=False)


def test_a_batch_that_fails_at_once_leaves_earlier_results_alone():
    def refused():
        raise ServiceError("wrong key")

    rows = [{"id": "007", "question": "why"}]
    run_batch(Selector("s", generate=lambda: "a"), rows, out="out.jsonl", orchestrate=False)
    with pytest.raises(ServiceError):
        run_batch(Selector("s", generate=refused), rows, out="out.jsonl", orchestrate=False)
    line = json.loads(Path("out.jsonl").read_text())
    assert (line["id"], line["task"], line["status"]) == ("007", rows[0], "selected")
