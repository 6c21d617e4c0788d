import asyncio

import httpx
import pytest
from prefect import flow

from hone_select import Selector, Stage, load
from hone_select.calls.threads import in_thread
from hone_select.store.database import open_database
from hone_select.store.location import locate
from hone_select.store.runs import list_runs


def tied(seconds):
    def even(candidate):
        return 0.5

    return Selector("tied", stages=[Stage([even])], ask_person_seconds=seconds)


def flow_run(server, flow_run_id):
    return httpx.get(f"{server.url}/flow_runs/{flow_run_id}").json()


def waiting_question(server):
    """The id of this test's paused flow run, and the text that a person is shown."""

    def look():
        runs = list_runs()
        state = runs and runs[0].flow_run_id and flow_run(server, runs[0].flow_run_id)["state"]
        if state and state["type"] == "PAUSED":
            key = state["state_details"]["run_input_keyset"]["description"]
            text = httpx.get(f"{server.url}/flow_runs/{runs[0].flow_run_id}/input/{key}")
            return text.is_success and (runs[0].flow_run_id, text.json())
        return None

    open_database(locate(None), create=True)
    return server.eventually(look)


def test_a_persons_choice_wins_is_recorded_and_is_not_asked_for_twice(server):
    selector, candidates = tied(600), ["dusk", "dawn"]
    unasked = selector.run("a title", candidates=candidates, orchestrate=False)
    underdog = unasked.ranking[1].data
    running = in_thread(flow(lambda: selector.run("a title", candidates=candidates), name="parent"))

    flow_run_id, text = waiting_question(server)
    assert "a title" in text
    label = "A" if text.index(underdog) < text.index("**B**") else "B"
    resume = f"flow_runs/{flow_run_id}/resume"
    assert server.send(resume, {"run_input": {"winner": "C"}}).json()["status"] == "REJECT"
    server.send(resume, {"run_input": {"winner": label}})

    result = running.result(60)
    assert result.winner.data == underdog and "a person chose" in load(result.run_id).reason
    assert flow_run(server, flow_run_id)["state_type"] == "COMPLETED"
    assert selector.resume(result.run_id).winner.data == underdog


def test_with_no_answer_the_ranking_stands_and_the_flow_run_completes(server):
    result = tied(0.5).run("t", candidates=["dusk", "dawn"])

    unasked = tied(None).run("t", candidates=["dusk", "dawn"], orchestrate=False)
    assert result.winner.id == unasked.winner.id
    assert "nobody answered in 0.5 s" in result.warnings[-1]
    states = httpx.get(
        f"{server.url}/flow_run_states/", params={"flow_run_id": result.run.link.flow_run_id}
    )
    names = [state["name"] for state in sorted(states.json(), key=lambda s: s["timestamp"])]
    assert names[-3:] == ["Paused", "Running", "Completed"]


@pytest.mark.slow
def test_a_selection_that_waits_for_a_person_can_be_cancelled(server):
    async def cancel_while_waiting():
        running = asyncio.ensure_future(tied(600).arun("t", candidates=["dusk", "dawn"]))
        flow_run_id, _ = await asyncio.to_thread(waiting_question, server)
        running.cancel()
        await asyncio.wait([running])
        return flow_run_id

    flow_run_id = asyncio.run(cancel_while_waiting())
    server.eventually(lambda: flow_run(server, flow_run_id)["state_type"] == "CRASHED")
    assert load("last").status == "unfinished"
