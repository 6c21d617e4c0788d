import json
import subprocess
import sys
from pathlib import Path

import pytest

from hone_select import load

PICKY = """
from hone_select import Selector, Stage
print("user code may print")
picky = Selector("picky", generate=lambda task, variation: task["word"] * (variation.index + 1),
                 gates=[lambda c: "x" not in c.data], stages=[Stage([lambda c: len(c.data) / 99])],
                 before=lambda task: {"word": task["word"] + "!"})
terse = picky.replace(stages=[Stage([lambda c: 1 / len(c.data)])])
"""


def test_init_writes_a_selector_that_runs_and_is_explained_from_a_subfolder(cli):
    assert cli("init").returncode == 0
    ran = cli("run", "selector.py:taglines", "--task", "a bike", "--no-prefect", "--save", "out")
    assert ran.returncode == 0
    assert ran.stdout.startswith("candidate ") and "write: 8 of 8" in ran.stderr
    assert [path.read_text() for path in Path("out").iterdir()] == [load("last").winner.data]
    assert cli("explain", cwd="out").stdout == ran.stdout
    again = cli("init")
    assert (again.returncode, "selector.py exists already" in again.stderr) == (2, True)


def test_run_exits_1_without_a_winner_and_rescores_a_stored_run(cli):
    Path("mine.py").write_text(PICKY)
    lost = cli("run", "mine:picky", "--task", '{"word": "x"}', "--no-prefect", "--json")
    assert (lost.returncode, json.loads(lost.stdout)["status"]) == (1, "no_winner")
    cli("run", "mine.py:picky", "--task", '{"word": "a"}', "--no-prefect")
    rescored = json.loads(
        cli("run", "mine:terse", "--from", "last", "--no-prefect", "--json").stdout
    )
    assert (rescored["task"], rescored["candidates"][0]["data"]) == ({"word": "a!"}, "a!")
    listed = json.loads(cli("runs", "--status", "no_winner", "--since", "1h", "--json").stdout)
    assert [row["run_id"] for row in listed] == [json.loads(lost.stdout)["run_id"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "mine.py:pickie", "--task", "t"], "did you mean 'picky'"),
        (["run", "mine.py:picky", "--task", '{"word": }'], "looks like JSON but is not valid"),
        (["run", "broken.py", "--task", "t"], "broken.py, line 2: NameError"),
        (["explain", "last"], "there is no store at"),
    ],
)
def test_bad_input_exits_2_with_the_cause_and_no_traceback(cli, arguments, message):
    Path("mine.py").write_text(PICKY)
    Path("broken.py").write_text("\nundefined")
    failed = cli(*arguments)
    assert (failed.returncode, failed.stdout) == (2, "")
    assert message in failed.stderr and "Traceback" not in failed.stderr


def test_explain_loads_neither_prefect_nor_alembic_nor_the_users_code(cli):
    Path("mine.py").write_text(PICKY)
    cli("run", "mine:picky", "--task", '{"word": "a"}', "--no-prefect")
    imports = cli("explain", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "sqlalchemy" in imports
    assert not [name for name in ("prefect", "alembic", "mine", "numpy") if f" {name}\n" in imports]


def test_a_parent_flow_runs_id_lists_its_selections(cli, server):
    from prefect import flow

    from hone_select import Selector

    @flow
    def parent():
        return [Selector(name).run("t", candidates=["a"]) for name in ("ideas", "lyrics")]

    results = parent()
    listed = json.loads(cli("explain", results[0].run.link.parent_flow_run_id, "--json").stdout)
    assert [row["selector"] for row in listed] == ["lyrics", "ideas"]


@pytest.mark.slow
def test_it_works_when_installed_from_a_wheel_and_from_a_git_url(tmp_path):
    root = Path(__file__).parents[2]
    pip = [sys.executable, "-m", "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", "dist", root], check=True)
    for place, source in enumerate([*Path("dist").glob("*.whl"), f"git+{root.as_uri()}"]):
        site, work = tmp_path / f"site{place}", tmp_path / f"work{place}"
        subprocess.run([*pip, "install", "--no-deps", "--target", site, source], check=True)
        work.mkdir()

        def run(*arguments, site=site, work=work):
            first = (
                f"import sys; sys.path.insert(0, {str(site)!r}); import hone_select.cli.main as m"
            )
            code = f"{first}; assert m.__file__.startswith({str(site)!r}); m.main()"
            return subprocess.check_output(
                [sys.executable, "-c", code, *arguments], cwd=work, text=True
            )

        run("init")
        assert " won: " in run("run", "selector.py", "--task", "a bike", "--no-prefect")
        run("explain", "--html", "report.html")
        assert "a bike" in (work / "report.html").read_text()


def test_resume_works_in_the_folder_where_the_run_was_started(cli):
    Path("mine.py").write_text(
        "from hone_select import Selector\ns = Selector('s', generate=lambda: open('data').read())"
    )
    assert cli("run", "mine", "--task", "t", "--no-prefect").returncode == 1
    Path("data").write_text("found")
    Path("below").mkdir()
    assert cli("resume", "last", "--no-prefect", cwd="below").returncode == 0

    refused = cli("explain", "--html", "mine.py")
    assert refused.returncode == 2 and Path("mine.py").read_text().startswith("from")
