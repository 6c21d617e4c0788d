import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import wait_until

SELECTOR = """
import sys, time
from pathlib import Path
from hone_select import Selector, generator

@generator(cost=1, concurrency=2)
def write(task, variation):
    print("chatter")
    assert "prefect" not in sys.modules
    if task == "slow" and not Path("go").exists():
        Path("waiting").touch()
        time.sleep(300)
    with open("calls", "a") as calls:
        print(task, file=calls)
    return None if task == "bad" else task

s = Selector("s", generate=write, n=1)
"""
COMMAND = ["batch", "s.py", "tasks.csv", "--out", "out.jsonl", "--no-prefect"]


def prepare(*tasks):
    Path("s.py").write_text(SELECTOR)
    Path("tasks.csv").write_text("\n".join(["task", *tasks]))


def test_the_summary_names_the_lines_without_a_winner(cli):
    prepare("a", "bad")
    ran = cli(*COMMAND)
    assert ran.returncode == 1, ran.stderr
    assert ran.stdout.startswith("2 items: 1 selected, 1 no winner\n  line 3, no winner (run ")
    again = json.loads(cli(*COMMAND, "--json").stdout)
    assert (again["reused"], again["left"]) == (1, 1)


@pytest.mark.parametrize(
    "stop", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)]
)
def test_a_stopped_batch_goes_on_where_it_was(cli, stop):
    prepare("a", "slow", "c")
    command = [sys.executable, "-m", "hone_select", *COMMAND, "--concurrency", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until(Path("waiting").exists)
        process.send_signal(stop)
        said = process.communicate()[1]
    if stop == signal.SIGINT:
        assert process.returncode == 130 and "run the same command again" in said
        assert json.loads(Path("out.jsonl").read_text().split("\n")[0])["winner"]["data"] == "a"
    Path("go").touch()
    assert cli(*COMMAND).returncode == 0
    assert sorted(Path("calls").read_text().split()) == ["a", "c", "slow"]
