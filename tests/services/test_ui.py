"""The Prefect UI in Chromium. With SCREENSHOTS naming a folder, the pages are saved there."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest

from flows.lyrics import lyrics
from hone_select import Selector
from tests.browser import chromium_page
from tests.processes import wait_until

pytestmark = pytest.mark.services
MARKUP = "![x](/probe.png) <img src=/probe.png> ``` **bold** | ![y](/probe.png)"


def save(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(3000)
        page.screenshot(path=f"{folder}/{name}.png")


def text_once_it_shows(part, expected):
    """The UI draws Markdown, drops it when more data arrives, and draws it again."""
    return wait_until(lambda: expected in (text := part.inner_text()) and text)


def open_artifact(page, result):
    page.goto(result.run.link.url)
    page.get_by_role("tab", name="Artifacts").click()
    card = page.locator("a[href*='/artifacts/artifact/']").filter(has_text="won")
    card.wait_for()
    save(page, f"{result.run.setup.settings.name}-run")
    card.click()
    page.get_by_role("heading", name="Ranking").wait_for()
    save(page, f"{result.run.setup.settings.name}-artifact")
    return text_once_it_shows(page.locator("body"), "Ranking")


def test_the_run_page_shows_the_stages_who_won_and_the_command_to_copy(server):
    result = lyrics.run("night trains")
    stages = server.tasks_of(result)
    with chromium_page() as (page, _):
        page.goto(result.run.link.url)
        page.get_by_role("tab", name="Task Runs").click()
        for name in stages:
            page.get_by_role("link", name=name, exact=True).first.wait_for()
        text = open_artifact(page, result)
    assert f"hone-select explain {result.run_id[:12]}" in text
    assert result.winner.data.splitlines()[0] in text
    assert result.run.link.url in result.explain().replace("\n", "")


def test_markup_in_a_candidate_is_shown_as_text_and_fetches_nothing(server):
    result = Selector("markup").run(MARKUP, candidates=[MARKUP, MARKUP + "!"])
    with chromium_page() as (page, requests):
        assert MARKUP in open_artifact(page, result)
    assert not [url for url in requests if "probe.png" in url]


def test_a_person_settles_a_tie_in_the_resume_dialog(server):
    selector = Selector("asking", ask_person_seconds=90)
    with ThreadPoolExecutor() as pool, chromium_page() as (page, _):
        running = pool.submit(copy_context().run, selector.run, "t", candidates=["north", "south"])
        paused = {"state": {"type": {"any_": ["PAUSED"]}}}
        (run,) = server.eventually(lambda: server.read("flow_runs", flow_runs=paused))
        page.goto(f"{server.url.removesuffix('/api')}/runs/flow-run/{run['id']}")
        page.get_by_role("button", name="Open menu").first.click()
        page.get_by_role("menuitem", name="Resume").click()
        dialog = page.get_by_role("dialog")
        shown = sorted(["north", "south"], key=text_once_it_shows(dialog, "south").index)
        save(page, "question")
        dialog.get_by_text("Select", exact=True).click()
        page.get_by_role("option", name="B").click()
        dialog.get_by_role("button", name="Resume").click()
        result = running.result()
    assert (result.winner.data, result.decision.tiebreak) == (shown[1], "a person")
