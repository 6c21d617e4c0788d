import json
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from hone_select import load
from hone_select.store.location import locate
from hone_select.store.runs import list_runs
from tests.processes import wait_until

pytestmark = pytest.mark.services
PROJECT = Path(__file__).parents[2]
SELECTOR = """
import os, time
from pathlib import Path
from hone_select import Selector, generator

HERE = Path(__file__).parent

@generator(cost=1)
def draw(task, variation):
    if (task, variation.index) == ("t5", 1) and not (HERE / "stuck").exists():
        (HERE / "pid").write_text(f"{os.environ['WORKER']} {os.getpid()}")
        (HERE / "pid").rename(HERE / "stuck")
        time.sleep(600)
    with (HERE / "calls").open("a") as calls:
        print(task, variation.index, os.getcwd(), file=calls)
    (path := variation.workdir / "take.txt").write_text(f"{task} {variation.seed}")
    return path

def check(task):
    assert task != "bad", "not this one"

takes = Selector("takes", generate=draw, n=2, before=check)
"""


def prepare(tasks):
    Path("takes.py").write_text(SELECTOR)
    Path("tasks.csv").write_text("\n".join(["task", *tasks]))
    return str(Path("takes.py").resolve()), str(Path("tasks.csv").resolve())


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def deploy(server, pool, file, cwd=None):
    prefect = [sys.executable, "-m", "prefect", "--no-prompt"]
    for arguments in (
        ["work-pool", "create", pool, "--type", "process"],
        ["deploy", "--all", "--prefect-file", file],
    ):
        subprocess.run([*prefect, *arguments], env=os.environ | server.env, cwd=cwd, check=True)


def deploy_to_temporary_folders(server, pool, **deployment):
    """With no step that sets a working folder, a worker makes one and then deletes it."""
    pull = [{"prefect.deployments.steps.run_shell_script": {"script": "true"}}]
    deployment |= {"name": pool, "work_pool": {"name": pool}}
    YAML().dump({"pull": pull, "deployments": [deployment]}, Path("prefect.yaml"))
    deploy(server, pool, "prefect.yaml")


def ended_run(server, deployment):
    def look():
        ended = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
        named = {"name": {"any_": [deployment]}}
        return server.read("flow_runs", deployments=named, flow_runs=ended)

    run = wait_until(look, seconds=400, pause=1)[0]
    assert run["state_name"] == "Completed", run["state"]
    return run


def assert_lasting(home, cli, flow_run_id=None):
    """The results, their files and their explanations are there, from any folder."""
    out = min((home / "hone-select" / "batches").glob("takes-*.jsonl"))
    results = lines(out)
    assert [line["status"] for line in results] == ["selected"] * 2
    assert Path(results[0]["winner"]["data"]).read_text().startswith("a ")
    env = {"PREFECT_HOME": str(home)}
    explained = cli("explain", results[0]["run_id"][:12], "--json", env=env, cwd="/")
    assert json.loads(explained.stdout)["status"] == "selected", explained.stderr
    if flow_run_id:
        listed = cli("explain", flow_run_id, env=env, cwd="/").stdout
        assert all(line["run_id"][:8] in listed for line in results)
    assert not list(Path().rglob(".hone"))


def test_a_schedule_fires_on_a_worker_and_its_record_outlives_the_workers_folder(
    server, worker, cli, tmp_path
):
    target, tasks = prepare("ab")
    deploy_to_temporary_folders(
        server,
        "scheduled",
        entrypoint="hone_select.orchestration.scheduled:scheduled_batch",
        parameters={"target": target, "tasks": tasks},
        schedules=[{"interval": 30}],
    )
    worker("scheduled", {"PREFECT_HOME": str(tmp_path / "home")})
    run = ended_run(server, "scheduled")
    server.send(f"deployments/{run['deployment_id']}", method="DELETE")
    assert run["auto_scheduled"]
    working_folder = Path(Path("calls").read_text().split()[2])
    wait_until(lambda: not working_folder.exists())
    assert_lasting(tmp_path / "home", cli, run["id"])


def test_serve_fires_with_no_other_set_up(background, cli, tmp_path):
    prepare("ab")
    home = tmp_path / "home"
    command = ["hone_select", "serve", "takes.py", "tasks.csv", "--cron", "* * * * *"]
    serving = background(*command, env={"PREFECT_HOME": str(home)})
    wait_until(lambda: serving.poll() is not None or "Wrote" in serving.log.read_text(), 400, 1)
    serving.send_signal(signal.SIGINT)
    assert serving.wait(120) == 0
    assert "Traceback" not in serving.log.read_text()
    assert_lasting(home, cli)


def test_the_projects_own_deployments_run(server, worker, cli, tmp_path):
    deploy(server, "selections", "deployments/prefect.yaml", cwd=PROJECT)
    env = {"PREFECT_HOME": str(tmp_path / "home")}
    worker("selections", env)
    for name, selections in (("nightly-ideas", 3), ("on-demand", 5)):
        (found,) = server.read("deployments", deployments={"name": {"any_": [name]}})
        server.send(f"deployments/{found['id']}/create_flow_run", {})
        explained = cli("explain", ended_run(server, name)["id"], "--json", env=env)
        assert len(json.loads(explained.stdout)) == selections


def test_each_item_has_one_result_though_one_of_two_workers_is_killed(
    server, postgres, worker, background, cli, tmp_path
):
    names = [f"t{number}" for number in range(10)]
    target, tasks = prepare([*names, "bad"])
    deploy_to_temporary_folders(server, "pair", entrypoint="hone_select.orchestration.shards:shard")
    env = server.env | {"HONE_SELECT_STORE": postgres, "HONE_SELECT_FILES": str(tmp_path / "files")}
    workers = {name: worker("pair", env | {"WORKER": name}) for name in ("one", "two")}
    command = ["batch", target, tasks, "--out", "out.jsonl", "--bulk", "--cost", "22"]
    command += ["--deployment", "select-shard/pair", "--shards", "2"]
    batch = background("hone_select", *command, env=env)

    wait_until(lambda: Path("stuck").exists() or batch.poll() is not None, 400, 0.2)
    name, shard_pid = Path("stuck").read_text().split()
    os.killpg(workers[name].pid, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.kill(int(shard_pid), signal.SIGKILL)
    assert batch.wait(400) == 1
    recovered = lines("out.jsonl")
    rerun = cli(*command, "--json", env=env)

    assert (json.loads(rerun.stdout)["reused"], lines("out.jsonl")) == (10, recovered)
    *good, bad = recovered
    assert [(line["task"], line["status"]) for line in good] == [(n, "selected") for n in names]
    assert (bad["status"], bad["reason"]) == ("error", "AssertionError: not this one")
    assert sorted(run.id for run in list_runs(postgres)) == sorted(x["run_id"] for x in good)
    calls = Counter(tuple(line.split()[:2]) for line in Path("calls").read_text().splitlines())
    assert (len(calls), set(calls.values())) == (20, {1})
    assert all(Path(line["winner"]["data"]).parent == tmp_path / "files" for line in good)
    shards = server.read("flow_runs", deployments={"name": {"any_": ["pair"]}})
    assert [run["state_name"] for run in shards].count("Crashed") == 1
    assert locate(postgres).url.password not in json.dumps([shards, server.read("logs")])


def test_cancel_in_the_middle_of_a_selection_is_a_cancel_and_no_crash(server, background):
    """Prefect tells the two apart by whether its own SIGTERM handler is installed."""
    Path("cancelled.py").write_text("""
import time
from pathlib import Path
from prefect import flow
from hone_select import Selector

def hangs(task):
    Path("generating").touch()
    time.sleep(600)

def note(name):
    return [lambda flow, flow_run, state: Path(name).touch()]

@flow(on_cancellation=note("was cancelled"), on_crashed=note("has crashed"))
def parent():
    Selector("hung", generate=hangs).run("t", store=Path(__file__).with_name("spans.db"))

if __name__ == "__main__":
    parent.serve(name="cancelled")
""")
    env = server.env | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    background("cancelled", env=env)
    named = {"name": {"any_": ["cancelled"]}}
    (deployment,) = server.eventually(lambda: server.read("deployments", deployments=named))
    run = server.send(f"deployments/{deployment['id']}/create_flow_run", {}).json()
    wait_until(Path("generating").exists, 300)
    server.send(f"flow_runs/{run['id']}/set_state", {"state": {"type": "CANCELLING"}})

    def states():
        found = server.send(f"flow_run_states/?flow_run_id={run['id']}", method="GET")
        return [state["type"] for state in found.json()]

    wait_until(lambda: "CANCELLED" in states() and Path("was cancelled").exists(), 120, 0.5)
    assert "CRASHED" not in states() and not Path("has crashed").exists()
    assert load("last", store="spans.db").status == "unfinished"
