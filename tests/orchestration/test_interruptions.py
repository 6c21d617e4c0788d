"""Signals, a server that goes away, and the temporary server: each with the real program."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from hone_select import load
from tests.prefect_server import running_server
from tests.processes import is_running, wait_until

pytestmark = pytest.mark.slow
SELECTOR = """
import time
from pathlib import Path
from hone_select import Selector, Stage, generator, scorer

@generator(cost=1)
def write(task, variation):
    return "x" * (variation.index + 1)

@scorer(version="1", cost=1, scale=(0, 3))
def length(candidate):
    Path("scoring").touch()
    while not Path("go on").exists():
        time.sleep(0.02)
    return len(candidate.data)

demo = Selector("demo", generate=write, stages=[Stage([length])])
"""
RUN = ["-m", "hone_select", "run", "demo.py:demo", "--task", "t"]
# Less than the minute that Prefect's client spends on one request to a server that is gone.
NO_STALL_SECONDS = 45


@pytest.fixture
def start():
    """Starts Python in a process group of its own, and waits until the selection is scoring."""
    Path("demo.py").write_text(SELECTOR)
    started = []

    def start(arguments, env):
        with Path("output").open("w") as output:
            started.append(
                subprocess.Popen(
                    [sys.executable, *arguments],
                    env=os.environ | env,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            )
        wait_until(lambda: Path("scoring").exists() or started[-1].poll() is not None, 300)
        assert started[-1].poll() is None, Path("output").read_text()
        return started[-1]

    yield start
    for program in started:
        program.kill()


def output_of(program):
    program.wait(NO_STALL_SECONDS)
    output = Path("output").read_text()
    print(output)
    assert "Traceback" not in output
    return output


def children_of(program):
    listing = subprocess.run(["pgrep", "-P", str(program.pid)], capture_output=True, text=True)
    return listing.stdout.split()


def state_of(url):
    return httpx.get(f"{url}/flow_runs/{load('last').run.link.flow_run_id}").json()["state_type"]


@pytest.mark.parametrize("temporary", [False, True])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_with_its_evidence_and_no_orphan(request, start, number, temporary):
    server = None if temporary else request.getfixturevalue("server")
    program = start(RUN, server.env if server else {})
    children = children_of(program)
    os.killpg(program.pid, number)

    assert "To go on: hone-select resume" in output_of(program)
    assert program.returncode == 130
    assert (load("last").status, len(load("last").ranking)) == ("unfinished", 3)
    assert children or server
    wait_until(lambda: not any(map(is_running, children)))
    assert temporary or state_of(server.url) == "CRASHED"


def test_a_plain_script_gets_a_temporary_server_though_the_profile_forbids_prefects_own(start):
    Path("profiles.toml").write_text(
        'active = "strict"\n[profiles.strict]\nPREFECT_SERVER_EPHEMERAL_ENABLED = "false"\n'
    )
    script = """
from demo import demo
print("won", demo.run("t").winner.data)
print(demo.replace(stages=[], ask_person_seconds=600).run("t").warnings)
"""
    program = start(["-c", script], {"PREFECT_PROFILES_PATH": "profiles.toml"})
    children = children_of(program)
    Path("go on").touch()
    output = output_of(program)
    assert "won xxx" in output and output.count("temporary one is starting") == 1
    assert "has no UI to ask in" in output
    assert load("last").run.link.url is None
    wait_until(lambda: not any(map(is_running, children)))


@pytest.fixture
def own_server(tmp_path):
    (tmp_path / "home").mkdir()
    with running_server(tmp_path / "home", {"PREFECT_SERVER_UI_ENABLED": "false"}) as (url, server):
        yield {"PREFECT_API_URL": url}, server
        server.kill()


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_the_winner_comes_back_when_the_server_dies_or_freezes(start, own_server, fate):
    env, server = own_server
    program = start(RUN, env)
    server.send_signal(fate)
    Path("go on").touch()

    output = output_of(program)
    assert program.returncode == 0 and "candidate 3 of 3 won" in output
    assert len(load("last").run.calls) == 6
    assert "the Prefect server stopped answering" in load("last").warnings[-1]


def test_a_signal_ends_a_run_whose_server_has_died(start, own_server):
    env, server = own_server
    program = start(RUN, env)
    server.kill()
    server.wait()
    program.terminate()
    assert "To go on: hone-select resume" in output_of(program)


def test_a_server_that_comes_back_is_told_how_the_run_ended(start, own_server):
    env, server = own_server
    script = "import time, demo; demo.demo.run('t'); open('returned', 'w'); time.sleep(600)"
    start(["-c", script], env)
    server.send_signal(signal.SIGSTOP)
    Path("go on").touch()
    wait_until(Path("returned").exists)
    server.send_signal(signal.SIGCONT)
    wait_until(lambda: state_of(env["PREFECT_API_URL"]) == "COMPLETED", pause=0.5)
    assert "Traceback" not in Path("output").read_text()
