"""In a process of its own, since a tracer provider can be set only once."""

import json
import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from hone_select import Score, Selector, Stage, scorer

provider = TracerProvider()
exporter = ConsoleSpanExporter(formatter=lambda span: span.to_json(indent=None) + "\\n")
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)

def write(task, variation):
    return f"{task} {variation.index}"

def not_first(candidate):
    return not candidate.data.endswith("0")

@scorer(cost=2)
def critic(candidate):
    if candidate.data.endswith("1"):
        raise ValueError(candidate.data)
    return Score(0.75, reason=candidate.data)

selector = Selector("demo", generate=write, gates=[not_first], stages=[Stage([critic])])
with trace.get_tracer("user").start_as_current_span("request"):
    selector.run("private" + "-topic", orchestrate=sys.argv[1] == "prefect")
assert ("prefect" in sys.modules) == (sys.argv[1] == "prefect")
"""


def traced(mode, env):
    command = [sys.executable, "-c", SCRIPT, mode]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
    assert done.returncode == 0, done.stderr
    assert "private-topic" not in done.stdout
    return [json.loads(line) for line in done.stdout.splitlines()]


def ancestry(spans, name):
    """The spans from the first of this name up to the root."""
    by_id = {span["context"]["span_id"]: span for span in spans}
    line = [next(span for span in spans if span["name"] == name)]
    while line[-1]["parent_id"]:
        line.append(by_id[line[-1]["parent_id"]])
    return line


def test_an_in_process_run_nests_under_the_callers_span_with_its_evaluations():
    spans = traced("in process", {})
    line = ancestry(spans, "call critic")
    assert [span["name"] for span in line] == ["call critic", "critic", "selection demo", "request"]
    assert line[-1]["start_time"] <= line[0]["start_time"] <= line[-1]["end_time"]
    assert line[2]["attributes"]["hone_select.winner"] == 3
    assert line[2]["attributes"]["hone_select.cost"] == 4

    events = [event for span in spans for event in span["events"]]
    assert {event["name"] for event in events} == {"gen_ai.evaluation.result"}
    name, score = "gen_ai.evaluation.name", "gen_ai.evaluation.score"
    assert sorted((event["attributes"] for event in events), key=json.dumps) == [
        {name: "critic", "error.type": "_OTHER"},
        {name: "critic", f"{score}.value": 0.75},
        {name: "not_first", f"{score}.label": "fail"},
        {name: "not_first", f"{score}.label": "pass"},
        {name: "not_first", f"{score}.label": "pass"},
    ]


@pytest.mark.slow
def test_a_subflows_calls_nest_under_prefects_task_and_flow_spans(server):
    spans = traced("prefect", server.env)
    for name, kinds in {
        "call critic": [None, None, "task", "flow", None],
        "call write": [None, None, "task", "flow", None],
        "selection demo": [None, "flow", None],
    }.items():
        assert [
            span["attributes"].get("prefect.run.type") for span in ancestry(spans, name)
        ] == kinds
