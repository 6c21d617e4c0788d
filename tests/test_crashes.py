"""A run that is killed at any point is explained as it was, and resumed to the same winner."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from hone_select import load
from hone_select.errors import UnknownRunError
from hone_select.targets import load_selector
from tests.processes import is_running, wait_until

LANES = 2
SELECTOR = f"""
import hashlib, os, time
from hone_select import *
from hone_select.commands import CommandScorer

def paid(what):
    with open("paid.log", "a") as log:
        log.write(what + "\\n")
    time.sleep(0.005)
    return hashlib.sha256(what.encode()).digest()[0] / 255

@generator(cost=1, concurrency={LANES})
def write(task, variation):
    (path := variation.workdir / "take.txt").write_text(str(paid(f"write {{variation.index}}")))
    return Candidate(variation.index, {{"take": path}})

@gate(cost=1)
def rule(candidate):
    return paid(f"rule {{candidate.data}}") > 0.2

@scorer(cost=1, concurrency={LANES})
def cheap(candidate):
    return paid(f"cheap {{candidate.files['take'].read_text()}} {{candidate.data}}")

@pairwise(cost=1)
def prefer(first, second):
    paid(f"prefer {{first.data}} {{second.data}}")
    return "first" if first.data > second.data else "second"

dear = CommandScorer("dear", ["sh", "-c", "echo $$ >> pids.log; "
                              "cksum | sed 's/^/dear /' >> paid.log; "
                              "sleep ${{NAP:-0.01}}; echo 0.5"], cost=1)
crashy = Selector("crashy", generate=write, n=8, gates=[rule], pairwise=prefer, tie_margin=0.5,
                  stages=[Stage([cheap], keep_top=3), Stage([dear])], budget=Budget(cost=100))
"""


def lines(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


def start(**env):
    Path("crashy.py").write_text(SELECTOR)
    command = [
        sys.executable,
        "-m",
        "hone_select",
        "run",
        "crashy.py",
        "--task",
        "t",
        "--no-prefect",
    ]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, env=os.environ | env)


def assert_no_child_survives():
    for pid in lines("pids.log"):
        wait_until(lambda pid=pid: not is_running(pid))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_run_stopped_inside_a_command_leaves_no_child_and_is_resumed(cli, how):
    process = start(NAP="600")
    wait_until(lambda: any(line.startswith("dear") for line in lines("paid.log")))
    process.send_signal(how)
    _, errors = process.communicate(timeout=60)
    assert "Traceback" not in errors
    assert how == signal.SIGKILL or "hone-select resume" in errors
    assert_no_child_survives()
    before = load("last")
    assert before.explain().startswith(
        "unfinished: it stopped, or is still running, with 8 candidates"
    )

    resumed = json.loads(cli("resume", "last", "--no-prefect", "--json").stdout)
    assert (resumed["run_id"], resumed["status"]) == (before.run_id, "selected")
    assert [what[:4] for what, times in Counter(lines("paid.log")).items() if times > 1] == ["dear"]


@pytest.mark.slow
def test_killing_at_100_random_points_loses_nothing(tmp_path, monkeypatch):
    start().communicate()
    whole, calls = load("last"), len(lines("paid.log"))
    for seed in range(100):
        choose = random.Random(seed)
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        process, after = start(), choose.randrange(calls + 1)
        wait_until(lambda after=after: Path(".hone").exists() and len(lines("paid.log")) >= after)
        time.sleep(choose.uniform(0, 0.01) if after else choose.uniform(0, 0.4))
        process.send_signal(choose.choice([signal.SIGKILL] * 4 + [signal.SIGTERM, signal.SIGINT]))
        process.communicate(timeout=60)
        assert_no_child_survives()

        selector = load_selector("crashy.py")
        try:
            stopped = load("last", store=".hone/select/spans.db")
        except UnknownRunError:
            assert not lines("paid.log"), seed
            result = selector.run("t", orchestrate=False)
        else:
            assert stopped.explain() and stopped.spent.cost >= len(lines("paid.log")) - LANES, seed
            result = selector.resume(stopped.run_id, orchestrate=False)
        assert [e.id for e in result.ranking] == [e.id for e in whole.ranking], seed
        assert len(lines("paid.log")) <= calls + LANES, seed
        assert calls <= result.spent.cost <= calls + LANES, seed
