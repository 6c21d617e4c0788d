import re
from pathlib import Path

from hone_select import Budget, Preference, Score, Stage, Verdict, generator, load
from tests.scripted import select, table

DRAFTS = [
    "Rain on tin",
    "Sun on snow",
    "BUY NOW",
    "Rain on tin",
    None,
    "Wind in wires",
    "Fog",
    "Hail",
]


def showcase():
    """A run with something of everything."""

    @generator(cost=1)
    def write(task, variation):
        return DRAFTS[variation.index]

    def quiet(candidate):
        return Verdict(not candidate.data.isupper(), "shouts" if candidate.data.isupper() else None)

    def prefer(first, second):
        if "Wind in wires" in (first.data, second.data):
            return Preference("first", "The opening one is stronger.")
        return Preference("first" if "Sun" in first.data else "second", "Brighter.")

    rhyme = table(
        "rhyme",
        {"Rain on tin": 0.9, "Sun on snow": 0.8, "Wind in wires": 0.7, "Fog": 0.2, "Hail": 0.1},
    )
    verdicts = {
        "Rain on tin": Score(4, reason="Vivid."),
        "Sun on snow": 4,
        "Wind in wires": OSError("down"),
    }
    critic = table("critic", verdicts, scale=(1, 5), cost=10)
    return select(
        task={"topic": "weather"},
        generate=write,
        n=8,
        vary={"temperature": [0.7, 1.0]},
        gates=[quiet],
        stages=[Stage([rhyme], keep_top=3), Stage([critic])],
        weights={"critic": 3},
        pairwise=prefer,
        tie_margin=0.03,
        budget=Budget(cost=100),
    )


def steady(text, result):
    """Without what differs from run to run."""
    text = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "DATE", text.replace(result.run_id[:12], "RUN"))
    return re.sub(r" +(time|<?[\d.]+ m?s)$", "", text, flags=re.MULTILINE)


def test_the_explanation_reads_as_in_the_snapshot():
    result = load(showcase().run_id)
    text = f"{result.explain()}\n\n{result.explain('6')}\n"
    assert steady(text, result) == Path(__file__).with_name("explanation.txt").read_text()
    assert max(map(len, text.splitlines())) <= 80


def test_escapes_and_markup_in_users_text_stay_text():
    odd = "\x1b[2J[bold red]hi[/] :smile: \u202egnp.exe\rgone"
    result = select([odd], table(odd, {odd: Score(1, reason=odd)}), task=odd)
    for text in (result.explain(), result.explain("1")):
        assert "\\x1b[2J[bold red]hi[/] :smile: \\u202egnp.exe\\rgone" in text
        assert not re.search("[\x1b\r\u202e]", text)


def test_long_lists_are_shortened_and_any_candidate_can_still_be_found():
    gates = [lambda candidate: Verdict(candidate.data % 2 == 0, f"{candidate.data} is odd")]
    result = select(range(300), lambda candidate: candidate.data / 300, gates=gates)
    assert len(result.explain().splitlines()) < 70
    assert "134 more; --all lists them" in result.explain()
    assert result.find("#200").data == result.find(result.find("200").id[:10]).data == 199
