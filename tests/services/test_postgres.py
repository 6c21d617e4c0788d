import subprocess
import sys
from pathlib import Path

import pytest

from hone_select import Selector, Stage, StoreError, generator, load, scorer
from hone_select.batch.claims import claim
from hone_select.store.database import open_database
from hone_select.store.location import locate
from hone_select.store.runs import list_runs

pytestmark = pytest.mark.services


@generator(version="1", cost=1)
def write(task, variation):
    (path := variation.workdir / "take.txt").write_text(f"{task} {variation.index}")
    return path


@scorer(version="1", cost=1)
def last_digit(candidate):
    return int(candidate.data.read_text()[-1]) / 10


selector = Selector("takes", generate=write, stages=[Stage([last_digit])])


def test_a_run_is_recorded_cached_and_found_by_prefix_and_flow_run(postgres, server, monkeypatch):
    monkeypatch.setenv("HONE_SELECT_FILES", "shared")
    first = selector.run("é\0", store=postgres)
    for name in (first.run_id[:6], first.run.link.flow_run_id, "last"):
        assert load(name, postgres).explain() == first.explain()
    assert first.winner.data.parent == Path("shared").resolve()
    again = selector.run("é\0", store=postgres, orchestrate=False)
    assert (first.spent.cost, again.spent.cost, again.winner.id) == (6, 0, first.winner.id)


def test_several_processes_may_create_the_store_at_once(postgres):
    program = (
        "import sys; from hone_select import Selector; s = Selector('s', generate=lambda task: 1);"
        "print(flush=True); input(); s.run('a', store=sys.argv[1], orchestrate=False)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [
        subprocess.Popen([sys.executable, "-c", program, postgres], **pipes) for _ in range(4)
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.close()
    assert [process.wait() for process in processes] == [0] * 4
    assert len(list_runs(postgres)) == 4


@pytest.mark.parametrize("password", ["wrong-password", "oops"])
def test_a_wrong_password_is_never_shown(postgres, cli, password):
    wrong = postgres.replace(locate(postgres).url.password, password)
    with pytest.raises(StoreError, match="password authentication failed") as raised:
        selector.run("a", store=wrong, orchestrate=False)
    listed = cli("runs", "--store", wrong)
    assert listed.returncode == 2
    assert password not in str(raised.value) + listed.stdout + listed.stderr


def test_a_claim_has_one_holder_at_a_time(postgres):
    database = open_database(locate(postgres), create=True)
    with claim(database, "a") as first, claim(database, "a") as second, claim(database, "b") as b:
        assert (first, second, b) == (True, False, True)
    with claim(database, "a") as later:
        assert later
