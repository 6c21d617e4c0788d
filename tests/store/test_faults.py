import os
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Engine, event

from hone_select import Selector, Stage, StoreError, generator, load, scorer
from hone_select.store import files
from hone_select.store.database import open_database
from hone_select.store.location import locate
from hone_select.store.runs import list_runs
from hone_select.store.tables import SCHEMA_VERSION, metadata

SELECTOR = """
from pathlib import Path
from hone_select import Selector, Stage, generator, scorer

@generator(cost=1)
def write(task, variation):
    print("spent")
    return f"{task} {variation.index}" + "x" * 3000

@scorer(version="1", cost=1, scale=(0, 3))
def index(candidate):
    return int(candidate.data.split()[1][0])

demo = Selector("demo", generate=write, stages=[Stage([index])])
"""
RUN = ["run", "demo.py:demo", "--task", "t", "--no-prefect", "--store", "store/spans.db"]


def paying(calls, then=lambda: None):
    @generator(cost=1)
    def write(task, variation):
        calls["write"] += 1
        then()
        return str(variation.index) * 20_000

    @scorer(scale=(0, 3))
    def digit(candidate):
        return int(candidate.data[0])

    return Selector("demo", generate=write, stages=[Stage([digit])])


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def program(*arguments, under=()):
    command = [*under, sys.executable, "-B", "-m", "hone_select", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.fixture
def closed_store():
    """A store with one run, which no process has open."""
    Path("demo.py").write_text(SELECTOR)
    assert program(*RUN).returncode == 0
    sql("store/spans.db", "SELECT 1 FROM runs")
    yield Path("store/spans.db")
    Path("store").chmod(0o755)


@pytest.fixture
def bound_by_modes():
    """A prefix for a command, under which file modes hold even for root."""
    if os.geteuid():
        return []
    prefix = ["setpriv", "--inh-caps=-dac_override", "--bounding-set=-dac_override"]
    Path("probe").touch(0o444)
    if (
        not shutil.which("setpriv")
        or subprocess.run([*prefix, "test", "!", "-w", "probe"]).returncode
    ):
        pytest.skip("root cannot give up its right to ignore file modes here")
    return prefix


@pytest.fixture
def disk():
    """Set `disk["full"]`, and SQLite refuses to grow, with the error of a full disk."""
    state = {"full": False}

    def limit(connection):
        pages = 1 if state["full"] else 2**30  # It is never set below the present size.
        connection.connection.execute(f"PRAGMA max_page_count = {pages}")

    event.listen(Engine, "begin", limit)
    yield state
    event.remove(Engine, "begin", limit)


@pytest.mark.slow
def test_eight_processes_that_open_and_write_one_new_store_lose_nothing():
    work = """
import sys, alembic.command
print(flush=True)
sys.stdin.read()
for number in range(15):
    assert not demo.run(f"{sys.argv[1]}-{number}", orchestrate=False).warnings
"""
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", SELECTOR + work, str(number)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for number in range(8)
    ]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    assert [worker.wait(300) for worker in workers] == [0] * 8

    results = [load(summary.id) for summary in list_runs()]
    assert len({result.task for result in results}) == 120
    assert all(len(result.run.calls) == 6 and result.winner.index == 2 for result in results)
    assert sql(locate(None).path, "SELECT count(*) FROM cache") == [(360,)]


def corrupt(path):
    path.write_bytes(path.read_bytes()[:100] + b"\xff" * 8000)


def foreign(path):
    path.unlink()
    sql(path, "CREATE TABLE customers (name)")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (corrupt, "it is corrupt"),
        (lambda path: path.write_text("name,score\n" * 50), "another kind of file"),
        (foreign, "another program's tables"),
        (
            lambda path: sql(path, "UPDATE hone_select_version SET version_num = '99'"),
            "format version 99, newer .* upgrade hone-select",
        ),
    ],
)
def test_an_unusable_store_is_named_before_any_spend_and_left_as_it_was(spoil, message):
    open_database(locate("good.db"), create=True).close()
    path = Path(shutil.copy("good.db", "bad.db"))
    spoil(path)
    before, calls = path.read_bytes(), Counter()

    with pytest.raises(StoreError, match=f"bad.db .*{message}"):
        paying(calls).run("t", store=path, orchestrate=False)
    with pytest.raises(StoreError, match=message):
        load("last", path)
    assert not calls and path.read_bytes() == before


def test_reading_an_empty_file_does_not_make_it_a_store():
    Path("empty.db").touch()
    with pytest.raises(StoreError, match="there is no store"):
        load("last", "empty.db")
    assert Path("empty.db").stat().st_size == 0


@pytest.mark.parametrize("folder_too", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_read_only_store_refuses_a_run_but_can_be_explained(
    closed_store, bound_by_modes, folder_too
):
    closed_store.chmod(0o444)
    closed_store.parent.chmod(0o555 if folder_too else 0o755)

    refused = program(*RUN, under=bound_by_modes)
    assert refused.returncode == 2 and "spent" not in refused.stderr
    assert "readonly database" in refused.stderr and "writable" in refused.stderr
    explained = program("explain", "--store", closed_store, under=bound_by_modes)
    assert "candidate 3 of 3 won" in explained.stdout, explained.stderr


def test_a_files_folder_that_cannot_be_made_is_named_before_any_spend(monkeypatch):
    Path("taken").touch()
    monkeypatch.setenv("HONE_SELECT_FILES", "taken/files")
    calls = Counter()
    with pytest.raises(StoreError, match="taken is read-only or not a folder"):
        paying(calls).run("t", orchestrate=False)
    assert not calls


def test_a_full_disk_is_named_before_any_spend(disk):
    open_database(locate(None), create=True)
    disk["full"], calls = True, Counter()
    with pytest.raises(StoreError, match=r"disk is full.*hone-select prune"):
        paying(calls).run("t" * 20_000, orchestrate=False)
    assert not calls


@pytest.mark.slow
def test_a_disk_that_takes_no_byte_refuses_a_run_but_can_be_explained(closed_store):
    no_room = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh"]
    refused = program(*RUN, under=no_room)
    assert refused.returncode == 2 and "spent" not in refused.stderr
    assert "the disk is full" in refused.stderr
    assert "3 of 3 won" in program("explain", "--store", closed_store, under=no_room).stdout


def test_a_paid_winner_comes_back_though_the_disk_fills(disk):
    result = paying(Counter(), lambda: disk.update(full=True)).run("t", orchestrate=False)
    assert result.winner.data == "2" * 20_000
    assert "not fully recorded" in result.warnings[-1] and "disk is full" in result.warnings[-1]
    assert load(result.run_id).status == "unfinished"


def test_nothing_is_lost_if_the_disk_has_room_again_before_the_end(disk):
    calls = Counter()
    result = paying(calls, lambda: disk.update(full=calls["write"] < 3)).run("t", orchestrate=False)
    assert not result.warnings
    assert load(result.run_id).run.calls == result.run.calls


def test_a_paid_file_comes_back_though_the_store_cannot_keep_it(monkeypatch, tmp_path):
    monkeypatch.setattr(files.tempfile, "tempdir", str(tmp_path))

    def paint(task, variation):
        locate(None).files_folder.touch()  # Where the folder was to be made.
        path = variation.workdir / "picture.png"
        path.write_text("dear")
        return path

    result = Selector("demo", generate=paint, n=1).run("t", orchestrate=False)
    assert result.winner.data.read_text() == "dear"
    assert f"so it is in {result.winner.data.parent}" in result.warnings[-1]


def test_the_migrations_build_exactly_the_declared_tables():
    with open_database(locate(None), create=True).reading() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": "hone_select_version", "compare_type": True}
        )
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == SCHEMA_VERSION
