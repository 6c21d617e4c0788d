import os
import sys
import wave
from pathlib import Path

import pytest
from PIL import Image

from hone_select import load
from hone_select.targets import load_selector
from tests.model_server import openai_reply

FLOWS = Path(__file__).parents[2] / "flows"


def test_the_song_flow_chains_five_selections_into_real_files(server):
    from flows.song import song

    made = song("night trains", folder="out")
    results = [load(run_id) for run_id in made["runs"].values()]
    assert [result.status for result in results] == ["selected"] * 5
    assert len({result.run.link.parent_flow_run_id for result in results}) == 1
    assert len({result.run.setup.settings.policy for result in results}) >= 3
    assert made["hook"].lower() in made["lyrics"].lower()
    with wave.open(str(next(Path("out").glob("*.wav")))) as sound:
        assert sound.getnframes() > sound.getframerate()
    assert Image.open(next(Path("out").glob("*.png"))).width > 100


def fresh(name, monkeypatch):
    """Loaded anew from a copy, so that it reads the environment as it is now."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path(f"{name}_copy.py").write_text((FLOWS / f"{name}.py").read_text())
    return load_selector(f"{name}_copy.py")


def test_given_a_models_url_lyrics_are_written_and_judged_by_it(service, monkeypatch):
    verse = "I dream of trains every night\nThey carry the light\nAway\nAll day"
    service.script = [lambda body: openai_reply("4" if "response_format" in body else verse)]
    monkeypatch.setenv("HONE_SELECT_MODEL_URL", service.url)
    monkeypatch.setenv("HONE_SELECT_MODEL", "tiny")
    winner = fresh("lyrics", monkeypatch).run("trains", orchestrate=False).winner
    assert (winner.data, winner.scores["critic"].value, winner.failed) == (verse, 4, ())


@pytest.mark.real_model
@pytest.mark.parametrize(("name", "judge"), [("lyrics", "critic"), ("ideas", "appeal")])
def test_a_real_model_writes_and_judges(server, monkeypatch, name, judge):
    assert os.environ.get("HONE_SELECT_MODEL_URL"), "name a model: see flows/model.py"
    result = fresh(name, monkeypatch).run("night trains")
    assert result.winner.generator == "writer"
    assert 1 <= result.winner.scores[judge].value <= 5 and result.winner.scores[judge].reason
    assert result.spent.tokens > 500
    assert any("same model family" in warning for warning in result.warnings)
    assert {"generate", judge, "select"} <= server.tasks_of(result).keys()
