import json
import socket
from pathlib import Path

import pytest
from prefect import flow
from prefect.settings import PREFECT_API_URL, PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from hone_select import Selector, ServiceError, Stage, load
from hone_select.batch import run_batch
from hone_select.orchestration import batch_flow
from hone_select.orchestration.scheduled import scheduled_batch
from hone_select.store.location import lasting_folder
from hone_select.store.runs import list_runs

IMAGE = "![](http://127.0.0.1/private.png)"
SELECTOR = """
from hone_select import Selector
s = Selector("night", generate=lambda task, variation: f"{task} {variation.seed}", n=1)
"""


def refuse_images(task):
    if task == IMAGE:
        raise ValueError(task)


def write(task, variation):
    if task == "refused":
        raise ServiceError("private words")
    return f"{task} {variation.index}"


selector = Selector(
    "lines", generate=write, n=2, stages=[Stage([lambda candidate: 0.5])], before=refuse_images
)


def lines(path="out.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def batch_run(server):
    """The latest one, and its artifacts by type."""
    named = {"name": {"any_": ["select-batch"]}}
    run = server.read("flow_runs", flows=named, sort="START_TIME_DESC", limit=1)[0]
    artifacts = server.read("artifacts", artifacts={"flow_run_id": {"any_": [run["id"]]}})
    return run, {artifact["type"]: artifact for artifact in artifacts}


def test_each_item_is_a_subflow_and_the_artifacts_say_how_the_batch_went(server):
    summary = run_batch(selector, ["rain", IMAGE, "snow"], out="out.jsonl", concurrency=2)
    run, artifacts = batch_run(server)
    links = [load(line["run_id"]).run.link for line in lines() if line["run_id"]]
    assert [link.parent_flow_run_id for link in links] == [run["id"]] * 2
    assert len({link.flow_run_id for link in links}) == 2
    assert (run["state_name"], artifacts["progress"]["data"]) == ("Incomplete", 100)
    assert "3 items: 2 selected, 1 error" in artifacts["markdown"]["data"]
    assert f"`ValueError: {IMAGE}`" in artifacts["markdown"]["data"]
    assert run["parameters"] == {"selector": "lines", "items": 3, "seed": 0}
    assert run["id"] in summary.url


def test_bulk_runs_many_items_to_a_task_each_with_its_own_record(server, monkeypatch):
    monkeypatch.setattr(batch_flow, "ITEMS_PER_TASK", 3)
    run_batch(selector, list("abcde"), out="out.jsonl", bulk=True)
    run, _ = batch_run(server)
    assert [summary.parent_flow_run_id for summary in list_runs()] == [run["id"]] * 5
    run_batch(selector, list("abcde"), out="plain.jsonl", store="other.db", orchestrate=False)
    assert lines() == lines("plain.jsonl")

    def task_names():
        tasks = server.read("task_runs", flow_runs={"id": {"any_": [run["id"]]}})
        return sorted(task["name"] for task in tasks)

    server.eventually(lambda: task_names() == ["items 1 to 3", "items 4 to 5"])


def test_local_only_tells_a_remote_server_nothing_that_quotes_a_task(server, monkeypatch):
    monkeypatch.setattr("hone_select.orchestration.server.is_local", lambda: False)
    private = selector.replace(local_only=True)
    run_batch(private, [IMAGE, "a"], out="out.jsonl", bulk=True)
    assert "private" not in json.dumps(batch_run(server))
    with pytest.raises(ServiceError, match="private words"):
        run_batch(private, ["a", "refused"], out="out.jsonl", bulk=True)
    run, _ = batch_run(server)
    assert (run["state_name"], run["state"]["message"]) == ("Failed", "ServiceError")


def test_a_server_that_does_not_answer_is_named_before_anything_runs(unused_url):
    with (
        temporary_settings({PREFECT_API_URL: unused_url, PREFECT_CLIENT_MAX_RETRIES: 0}),
        pytest.raises(ServiceError, match="does not answer"),
    ):
        run_batch(selector, ["a"], out="out.jsonl")
    assert not list_runs()


@pytest.fixture
def unused_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/api"


def test_each_firing_has_its_own_file_and_a_new_seed_unless_one_is_given(server, tmp_path):
    Path("night.py").write_text(SELECTOR)
    Path("tasks.jsonl").write_text('"a"')
    for out, seed, distinct in ((f"{tmp_path.name}.jsonl", None, 2), ("fixed.jsonl", 7, 1)):
        for _ in range(2):
            scheduled_batch("night.py", "tasks.jsonl", out=out, seed=seed, bulk=True)
        files = (lasting_folder() / "batches").glob(out.replace(".", "-*."))
        results = [lines(path)[0] for path in files]
        assert len({line["run_id"] for line in results}) == 2
        assert len({line["winner"]["data"] for line in results}) == distinct


def test_a_batch_is_a_subflow_of_the_flow_that_calls_it(server):
    @flow
    def pipeline():
        return run_batch(selector, ["a"], out="out.jsonl", bulk=True).winners

    assert pipeline() == 1
    assert batch_run(server)[0]["parent_task_run_id"] is not None
