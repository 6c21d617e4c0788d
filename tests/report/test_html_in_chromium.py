from pathlib import Path

import pytest

from flows.keyframes import keyframes
from flows.songs import songs
from hone_select.analysis import audit, tune
from hone_select.analysis.sheets.audit import audit_sheet
from hone_select.analysis.sheets.tuning import tuning_sheet
from hone_select.report.html import explanation_page, sheet_page, write_page
from tests.analysis.made_up import cascade, run_many
from tests.browser import chromium_page
from tests.report.test_html import run_full_of_markup

pytestmark = pytest.mark.services


def show(page, result):
    write_page(Path("report.html"), explanation_page(result))
    page.goto(Path("report.html").resolve().as_uri())


def test_pictures_are_shown_and_sound_plays_within_the_pages_own_policy():
    pictures, sounds = (s.run("night trains", orchestrate=False) for s in (keyframes, songs))
    with chromium_page() as (page, _):
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        show(page, pictures)
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == 6 and all(widths)
        tops = [card.bounding_box()["y"] for card in page.locator(".candidate").all()]
        assert tops[0] == tops[1] == tops[2] < tops[3]

        show(page, sounds)
        page.locator("h1").click()
        played = """audio => new Promise(done => {
            audio.ontimeupdate = () => audio.currentTime > 0 && done(audio.duration);
            audio.play().catch(() => done(0));
        })"""
        assert page.locator("audio").first.evaluate(played) > 1
        assert not complaints


def test_a_page_full_of_markup_runs_nothing_fetches_nothing_and_fits_a_dark_phone():
    result = run_full_of_markup()
    with chromium_page(width=360, color_scheme="dark") as (page, requests):
        show(page, result)
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.title().startswith("<img src=probe.png>, run")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert background == "rgb(18, 19, 23)"


def test_audit_and_tune_draw_their_plots_fetch_nothing_and_fit_a_phone():
    selector = cascade(cheap_signal=0.7, vary={"<img src=probe.png>": [1, 2]})
    run_many(selector, 25, labelled=True)
    for sheet in (audit_sheet(audit(selector.name)), tuning_sheet(tune(selector))):
        write_page(Path("sheet.html"), sheet_page(sheet))
        with chromium_page(width=360) as (page, requests):
            page.goto(Path("sheet.html").resolve().as_uri())
            assert page.locator(".plot polyline").bounding_box()["width"] > 150
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            assert (requests, page.locator("img").count()) == ([page.url], 0)
