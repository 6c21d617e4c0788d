import os
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from hone_select import Selector, ServiceError, Stage, generator, load, scorer
from hone_select.session import Request
from hone_select.store.location import locate
from hone_select.store.prune import IDLE_SECONDS, prune
from hone_select.store.runs import list_runs


def painter(calls=None, name="pictures", **settings):
    """Its task lists the contents of its files; the longest wins."""
    calls = Counter() if calls is None else calls

    @generator(version="1")
    def paint(task, variation):
        calls["paint"] += 1
        path = variation.workdir / "picture.png"
        path.write_text(task[variation.index])
        return path

    @scorer(version="1", scale=(0, 100))
    def size(candidate):
        calls["size"] += 1
        return len(candidate.data.read_text())

    return Selector(name, **{"generate": paint, "n": 2, "stages": [Stage([size])], **settings})


def select(selector, task):
    return selector.run(task, orchestrate=False)


def kept():
    return {path.read_text() for path in locate(None).files_folder.iterdir()}


def sql(statement, *values):
    with closing(sqlite3.connect(locate(None).path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def contents():
    tables = ("runs", "spans", "cache", "files", "labels")
    return {table: sql(f"SELECT * FROM {table}") for table in tables}


def test_an_old_run_goes_with_all_that_only_it_needed():
    old = select(painter(), ["shared", "only the old one"])
    sql("INSERT INTO labels VALUES (?, ?, 1, 'file', 0)", old.run_id, old.winner.id)
    cutoff = time.time_ns()
    new = select(painter(), ["shared", "only the new one"])

    pruned = prune(before_ns=cutoff)

    assert (pruned.runs, pruned.labels, pruned.cache_entries, pruned.files) == (1, 1, 4, 1)
    assert kept() == {"shared", "only the new one"}
    assert old.run_id not in str(contents())
    assert load(new.run_id).explain() == new.explain()
    assert select(painter(), ["shared", "only the old one"]).winner.data.is_file()


def test_a_dry_run_counts_the_same_and_changes_nothing():
    select(painter(), ["a", "bb"])
    before = contents(), kept()
    planned = prune(before_ns=time.time_ns(), dry_run=True)
    assert (contents(), kept()) == before

    done = prune(before_ns=time.time_ns())
    others = {"dry_run", "bytes"}
    assert planned.model_dump(exclude=others) == done.model_dump(exclude=others)
    assert planned.bytes == 3
    assert not any(contents().values()) and not kept()


def test_cache_entries_that_a_kept_run_was_served_stay_until_that_run_goes():
    calls = Counter()
    select(painter(calls), ["a", "bb"])
    cutoff = time.time_ns()
    select(painter(calls), ["a", "bb"])
    assert prune(before_ns=cutoff).cache_entries == 0

    assert select(painter(calls), ["a", "bb"]).winner.data.read_text() == "bb"
    assert calls == {"paint": 2, "size": 2}
    assert prune(before_ns=time.time_ns()).cache_entries == 4


def test_prefects_results_go_with_the_calls_that_they_hold(server):
    calls = Counter()
    painter(calls).run(["a", "bb"])
    cutoff = time.time_ns()
    painter(calls).run(["ccc", "dddd"])
    prune(before_ns=cutoff)

    assert len(list(locate(None).results_folder.iterdir())) == 1
    painter(calls).run(["ccc", "dddd"])
    assert calls["size"] == 4
    painter(calls).run(["a", "bb"])
    assert calls["size"] == 6


def test_losers_files_go_unless_they_won_another_run():
    first = select(painter(), ["lost", "won here, lost there"])
    select(painter(), ["won here, lost there", "the longest of all of them"])

    pruned = prune(before_ns=time.time_ns(), losers=True)

    assert (pruned.runs, pruned.files, pruned.bytes) == (0, 1, 4)
    assert kept() == {"won here, lost there", "the longest of all of them"}
    assert load(first.run_id).explain() == first.explain()
    again = select(painter(), ["lost", "won here, lost there"])
    assert all(entry.data.is_file() for entry in again.ranking)


def test_a_file_in_the_task_of_a_kept_run_stays():
    picture = select(painter(), ["a", "bb"]).winner.data
    cutoff = time.time_ns()
    Selector("captions").run({"picture": picture}, candidates=["dusk"], orchestrate=False)
    prune(before_ns=cutoff)
    assert kept() == {"bb"}


def test_only_the_named_selectors_runs_go():
    select(painter(name="one"), ["a", "bb"])
    select(painter(name="two"), ["c", "dd"])
    prune(before_ns=time.time_ns(), selector="one")
    assert [run.selector for run in list_runs()] == ["two"]


def test_an_unfinished_run_goes_only_when_asked_and_idle():
    def refuse(candidate):
        raise ServiceError("the key was refused")

    with pytest.raises(ServiceError):
        select(painter(gates=[refuse]), ["a", "bb"])
    assert prune(before_ns=time.time_ns(), unfinished=True).unfinished_kept == 1
    assert prune(before_ns=time.time_ns(), losers=True).files == 0
    sql("UPDATE spans SET end_time_ns = end_time_ns - ?", 2 * IDLE_SECONDS * 10**9)
    assert prune(before_ns=time.time_ns()).runs == 0
    assert kept() == {"a", "bb"}
    assert prune(before_ns=time.time_ns(), unfinished=True).runs == 1


@pytest.mark.parametrize("cached", [False, True])
def test_a_running_selection_keeps_files_that_the_store_does_not_know_it_has(cached):
    select(painter(), ["a", "bb"])
    for path in locate(None).files_folder.iterdir():
        os.utime(path, (0, 0))
    cutoff, reports = time.time_ns(), []

    def prune_meanwhile(candidate):
        if not reports:
            # As though this run had written nothing yet.
            sql("DELETE FROM files WHERE run_id = ?", "f" * 32)
            pruner = threading.Thread(target=lambda: reports.append(prune(before_ns=cutoff)))
            pruner.start()
            pruner.join()
        return True

    request = Request(["a", "bb"], seed=0 if cached else 1, eager=False, run_id="f" * 32)
    result = painter(gates=[prune_meanwhile]).serve(request, orchestrate=False)

    assert (reports[0].runs, reports[0].files_in_use) == (1, 2)
    assert result.winner.data.read_text() == "bb"
    assert prune(before_ns=time.time_ns()).files == 2
    assert not contents()["files"]


def test_what_a_killed_run_left_goes_but_a_strangers_file_does_not():
    select(painter(), ["a", "bb"])
    folder = locate(None).files_folder
    (folder / "incoming-x").mkdir()
    for name in ("0" * 64 + ".png", "notes.txt", "incoming-x/copy", "incoming-x"):
        (folder / name).touch()
        os.utime(folder / name, (0, 0))
    assert prune(before_ns=0).files == 2
    assert kept() == {"a", "bb", ""} and (folder / "notes.txt").exists()


def test_another_stores_files_in_a_shared_folder_stay(monkeypatch):
    monkeypatch.setenv("HONE_SELECT_FILES", "shared")
    select(painter(), ["a", "bb"])
    painter().run(["c", "dd"], store="other.db", orchestrate=False)
    for path in Path("shared").iterdir():
        os.utime(path, (0, 0))
    prune(before_ns=time.time_ns())
    assert kept() == {"c", "dd"}


def test_the_databases_space_comes_back():
    texts = [os.urandom(100_000).hex() for _ in range(20)]
    Selector("texts").run("t", candidates=texts, orchestrate=False)

    def on_disk():
        return sum(path.stat().st_size for path in locate(None).path.parent.glob("spans.db*"))

    assert on_disk() > 4_000_000
    assert prune(before_ns=time.time_ns()).bytes > 3_900_000
    assert on_disk() < 200_000
