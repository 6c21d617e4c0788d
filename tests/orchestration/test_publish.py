import json

import pytest

from hone_select import Budget, ConfigError, Score, Selector, ServiceError, Stage, scorer
from hone_select.model.candidate import Preference, Verdict
from hone_select.orchestration import server as prefect_server
from hone_select.stages import aggregate
from hone_select.store.runs import read_run

PRIVATE = "patient-" + "record"


def events(server, **filters):
    found = server.send("events/filter", {"filter": filters, "limit": 50})
    return found.json()["events"]


def event_of(server, result):
    own = {"id": [f"hone-select.run.{result.run_id}"]}
    (event,) = server.eventually(lambda: events(server, resource=own))
    return event


def all_sent(server, flow_run_id):
    """Everything that the server holds of a flow run that has ended."""
    runs = {"flow_runs": {"id": {"any_": [flow_run_id]}}}
    logs = {"logs": {"flow_run_id": {"any_": [flow_run_id]}}}

    def has_last_line():
        own = [log for log in server.read("logs", **logs) if not log.get("task_run_id")]
        return any(log["message"].startswith("Finished in state") for log in own)

    server.eventually(has_last_line)
    server.eventually(lambda: server.read("task_runs", **runs))
    held = [server.read(kind, **runs) for kind in ("flow_runs", "task_runs", "artifacts")]
    related = events(server, any_resource={"id": [f"prefect.flow-run.{flow_run_id}"]})
    return json.dumps([held, server.read("logs", **logs), related])


def test_the_event_has_labels_that_an_automation_can_match(server):
    @scorer(cost=1)
    def even(candidate):
        return 0.5

    selector = Selector("demo", stages=[Stage([even])], budget=Budget(cost=2))
    result = selector.run("t", candidates=["a", "b", "c"])

    event = event_of(server, result)
    assert event["event"] == "hone-select.selection.selected"
    assert event["resource"] == {
        "prefect.resource.id": f"hone-select.run.{result.run_id}",
        "prefect.resource.name": "demo",
        "hone-select.unsettled": "true",
        "hone-select.budget-stop": "true",
        "hone-select.warned": "true",
    }
    assert event["payload"]["winner"]["id"] == result.winner.id
    assert event["payload"]["warnings"] == result.warnings
    related = [resource["prefect.resource.id"] for resource in event["related"]]
    assert f"prefect.flow-run.{result.run.link.flow_run_id}" in related


def quoting_selector(**settings):
    """Each of its components quotes the task or a candidate wherever it can."""

    def write(task, variation):
        if variation.index == 0:
            raise ValueError(task)
        return f"{task} {variation.index}"

    def check(candidate):
        return Verdict(not candidate.data.endswith("1"), candidate.data)

    def broken(candidate):
        raise ValueError(candidate.data)

    @scorer(version="1")
    def critic(candidate):
        return Score(0.5, reason=candidate.data)

    return Selector(
        "demo",
        generate=write,
        n=4,
        vary={"hint": [PRIVATE]},
        gates=[check],
        stages=[Stage([critic, broken])],
        pairwise=lambda first, second: Preference("first", first.data),
        **settings,
    )


@pytest.fixture
def far_server(server, monkeypatch):
    monkeypatch.setattr(prefect_server, "is_local", lambda: False)
    return server


@pytest.mark.parametrize("local_only", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_local_only_sends_no_content_to_a_server_elsewhere(far_server, local_only):
    asking = {"ask_person_seconds": 600} if local_only else {}
    result = quoting_selector(local_only=local_only, **asking).run(PRIVATE)

    assert event_of(far_server, result)["event"] == "hone-select.selection.degraded"
    far_server.tasks_of(result)
    sent = all_sent(far_server, result.run.link.flow_run_id)
    assert f"hone-select explain {result.run_id[:12]}" in sent
    assert (PRIVATE in sent) != local_only
    assert any("local_only keeps" in warning for warning in result.warnings) == local_only


@pytest.mark.parametrize("kind", [pytest.param(ServiceError, marks=pytest.mark.slow), KeyError])
def test_local_only_sends_no_text_of_an_error_that_ends_the_run(far_server, monkeypatch, kind):
    def fail(*arguments):
        raise kind(PRIVATE)

    monkeypatch.setattr(aggregate, "totalled", fail)
    with pytest.raises(kind, match=PRIVATE):
        quoting_selector(local_only=True).run(PRIVATE)
    sent = all_sent(far_server, read_run("last").link.flow_run_id)
    assert kind.__name__ in sent and PRIVATE not in sent


def test_local_only_refuses_a_component_that_would_report_to_a_server_elsewhere(far_server):
    from prefect import task

    @task
    def write(task, variation):
        return "draft"

    with pytest.raises(ConfigError, match=r"pass its \.fn instead"):
        Selector("demo", generate=write, local_only=True).run("t")
