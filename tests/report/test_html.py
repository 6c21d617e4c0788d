import re
from pathlib import Path

import pytest

from hone_select import Candidate, ConfigError, Score, Selector, ServiceError, Stage, load
from hone_select.model.candidate import Preference, Verdict
from hone_select.report.html import exhibits, explanation_page, write_page
from hone_select.report.html.timeline import lanes_of

MARKUP = "<img src=probe.png onerror=\"document.title='ran'\"></pre><script>x</script>\x1b\ud800"


def select(candidates, task="t", name="demo", **settings):
    settings.setdefault("stages", [Stage([even])])
    return Selector(name, **settings).run(task, candidates=candidates, orchestrate=False)


def even(candidate):
    return 0.5


def file(name, content):
    Path(name).write_bytes(content)
    return Path(name)


def run_full_of_markup():
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><image href="probe.png"/>'
        "<script>top.document.title='ran'</script></svg>"
    )

    def critic(candidate):
        if candidate.data == "fails":
            raise ValueError(MARKUP)
        return Score(0.5, reason=MARKUP)

    return select(
        [
            MARKUP + "w" * 500,
            svg,
            "fails",
            Candidate({MARKUP: MARKUP}, {"<img src=probe.png>": file("a.svg", svg.encode())}),
            file("a.html", MARKUP.encode(errors="replace")),
        ],
        task={MARKUP: MARKUP},
        name="<img src=probe.png>",
        gates=[checked],
        stages=[Stage([critic])],
        pairwise=lambda first, second: Preference("first", MARKUP),
    )


def checked(candidate):
    return Verdict(True, MARKUP)


def test_markup_in_any_field_stays_text():
    page = explanation_page(run_full_of_markup())
    assert "<script" not in page and "\x1b" not in page
    assert re.findall(r'<img src="?([^;\s]*)', page) == ["data:image/svg+xml"] * 2
    assert page.count("&lt;img src=probe.png") > 15
    write_page(Path("new/report.html"), page)


def test_the_command_writes_the_verdict_reasons_matches_and_timeline(cli):
    def prefer(first, second):
        return Preference("first" if first.data == "moon" else "second", "it shines")

    def not_mud(candidate):
        return Verdict(candidate.data != "mud", "checked for mud")

    result = select(["sun", "moon", "mud"], gates=[not_mud], pairwise=prefer)
    assert cli("explain", "--html", "report.html").returncode == 0
    page = Path("report.html").read_text()
    assert f"<h1>{result.reason}</h1>" in page
    assert re.findall(r'id="candidate-(\d)"', page) == ["2", "1", "3"]
    assert all(text in page for text in ("it shines", "checked for mud", "passed the gates"))
    assert {"gate", "not_mud", "even", "prefer"} <= {lane.name for lane in lanes_of(result.run)}


def test_a_vanished_or_huge_file_is_named_and_the_best_get_the_room(monkeypatch):
    monkeypatch.setattr(exhibits, "MOST_PAGE_BYTES", 150)
    pictures = [file(f"{size}.png", b"p" * size) for size in (90, 100, 1, 2)]

    def size(candidate):
        return candidate.data.stat().st_size / 100

    result = select(pictures, stages=[Stage([size])])
    result.ranking[2].data.unlink()
    result.ranking[3].data.unlink()
    with result.ranking[3].data.open("wb") as huge:
        huge.truncate(200_000_000)

    cards = explanation_page(result).split("<article")[1:]
    assert "data:image/png" in cards[0]
    assert f"Too large for this page: {result.ranking[1].data}" in cards[1]
    assert "No longer in the store" in cards[2]
    assert "Too large" in cards[3] and "200.0 MB" in cards[3]


def test_thousands_of_candidates_and_long_texts_make_a_small_page():
    candidates = ["long " * 100_000, b"\0" * 100_000, *map(str, range(2998))]

    def length(candidate):
        return min(len(candidate.data) / 10, 1)

    page = explanation_page(select(candidates, stages=[Stage([length])]))
    assert len(page) < 400_000
    assert "Not listed: 2,500 finalist" in page and "100.0 kB of data" in page


def test_an_unfinished_run_shows_what_it_had_and_its_resume_has_no_gap():
    refusals = [ServiceError("the key was refused")]

    def critic(candidate):
        if refusals:
            raise refusals.pop()
        return 0.5

    selector = Selector("demo", generate=lambda t, v: f"draft {v.index}", stages=[Stage([critic])])
    with pytest.raises(ServiceError):
        selector.run("t", orchestrate=False)
    page = explanation_page(load("last"))
    assert "hone-select resume" in page and "draft 2" in page

    run = selector.resume("last", orchestrate=False).run
    before = [lane.name for lane in lanes_of(run)]
    for span in run.spans:
        if run.spans[-1].span_id in (span.span_id, span.parent_span_id):
            span.start_time_ns += 10**15
            span.end_time_ns += 10**15
    assert [lane.name for lane in lanes_of(run)] == before
    assert max(lane.seconds for lane in lanes_of(run)) < 1000


def test_a_run_in_which_nothing_was_made_says_why():
    def write(task, variation):
        raise ValueError("out of ink")

    page = explanation_page(Selector("demo", generate=write).run("t", orchestrate=False))
    assert "write failed 3 times: ValueError: out of ink" in page


def test_a_page_that_cannot_be_written_names_the_file():
    Path("taken").mkdir()
    with pytest.raises(ConfigError, match="--html taken: cannot be written"):
        write_page(Path("taken"), "")
