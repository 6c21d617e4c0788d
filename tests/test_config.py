import json
import sys
from pathlib import Path

import pytest

from hone_select import ConfigError
from hone_select.targets import load_selector
from tests.model_server import openai_reply

TOML = """
n = 4
before = "own.py:tidy"
weights = { critic = 3 }
tie_margin = 0.5
vary = { tone = ["dry", "warm"] }
budget = { cost = 100 }
gates = [
  { contains = "draft" }, { regex = '^\\w', name = "starts" }, { expression = "size(output) < 99" },
]
pairwise = { model = "small", name = "editor" }

[models.small]
model = "small-1"
base_url = "URL"

[models.large]
model = "large-1"
base_url = "URL"

[[generate]]
model = ["small", "large"]
prompt_file = "prompt.txt"

[[stages]]
keep_top = 2
scorers = ["own.py:warmth", { command = ["PYTHON", "half.py"], name = "half" }]

[[stages]]
scorers = [
  { model = "large", name = "critic", rubric_file = "rubric.md", scale = [1, 5], cost = 2 },
]
"""
YAML = """
name: taglines
dedup: off
generate: own.py:write
stages:
  - scorers:
      - {function: "own.py:warmth", version: "1.10", cost: 1e-3}
"""


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "project").mkdir()
    files = {
        "own.py": "def tidy(task): return task.strip()\n"
        "def warmth(candidate): return 'warm' in candidate.data\n"
        "def write(task): return 'warm'",
        "half.py": "print(0.5)",
        "prompt.txt": "{{ tone }} {{ task }}",
        "rubric.md": "Be strict.",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def answer(body):
    if "response_format" not in body:
        return openai_reply(f"draft of {body['model']}: {body['messages'][0]['content']}")
    if "Be strict." in body["messages"][0]["content"]:
        return openai_reply('{"score": 5}' if "large" in str(body["messages"]) else '{"score": 4}')
    return openai_reply('{"winner": "tie"}')


def test_a_file_declares_a_whole_selector_with_paths_relative_to_itself(folder, service, cli):
    service.script = [answer]
    text = TOML.replace("URL", service.url).replace("PYTHON", sys.executable)
    (folder / "Copy.TOML").write_text(text, encoding="utf-8-sig", newline="\r\n")
    checked = json.loads(cli("check", "project/Copy.TOML", "--json").stdout)
    assert not service.bodies
    calls = {s["component"]: (s["usual"]["calls"], s["worst"]["calls"]) for s in checked["steps"]}
    assert (calls["small"], calls["critic"], calls["editor"]) == ((2, 6), (2, 12), (0, 36))
    assert (checked["usual"]["cost"], checked["worst"]["cost"]) == (4, 24)

    result = load_selector("project/Copy.TOML").run(" bikes ", orchestrate=False)
    assert (result.winner.data, result.spent.cost) == ("draft of large-1: warm bikes", 4)
    assert (result.run.setup.settings.name, len(result.decision.matches)) == ("Copy", 1)


def test_yaml_means_what_it_looks_like(folder):
    (folder / "s.yml").write_text(YAML)
    settings = load_selector("project/s.yml").settings
    warmth = settings.scorers["warmth"]
    assert (settings.name, settings.dedup, warmth.version, warmth.cost) == (
        "taglines",
        "off",
        "1.10",
        0.001,
    )


MODEL = "models: {m: {model: x, base_url: 'http://127.0.0.1:1'}}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- a list", "is no table"),
        ("n: 1\nn: 2", "line 2: found duplicate key"),
        ("n: [1\ngates: 2", "line 2"),
        ("polcy: argmax", "did you mean 'policy'"),
        ("n: 0", "n=0"),
        ("budget: {dollars: 1}", "budget: Budget: dollars=1: no such setting"),
        ("gates: [{contains: a, absent: no}]", "gates 1: absent='no': make it true or false"),
        ("gates: [{contains: 007}]", "gates 1: .*give the text"),
        ("gates: [{contains: a, regex: b}]", "both contains and regex"),
        ("gates: [{name: g}]", "say what it is"),
        ("gates: [{command: [sh]}]", "name is missing"),
        ("gates: own.py:absent", "gates: own.py has no 'absent'"),
        ("stages: [{scorers: own.py:warmth, keep: 2}]", "stages 1: keep: .*'keep_top'"),
        ("generate: {function: 'own.py:write', version: 1.10}", "put it in quotes"),
        (MODEL + "pairwise: {model: n}", "model='n' is not under models"),
        (MODEL + "pairwise: {model: m, rubrik: x}", "did you mean 'rubric'"),
        (MODEL + "generate: {model: m, prompt_file: none}", "none cannot be read"),
        ("models: {m: {model: x, api_key: hunter2}}\ngenerate: {model: m}", "api_key_env"),
        ("models: {m: {api_key: hunter2, api_key: hunter2}}", "duplicate key"),
        ("models: {m: {model: x, provider: ollama}}\ngenerate: {model: m}", "openai for any"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_place(folder, text, message):
    (folder / "s.yaml").write_text(text)
    with pytest.raises(ConfigError, match=f"project/s.yaml: .*{message}") as raised:
        load_selector("project/s.yaml")
    assert "hunter2" not in str(raised.value)


def test_check_exits_2_on_broken_toml_and_names_the_line(cli):
    Path("s.toml").write_text("n = 3\npolicy = argmax\n")
    checked = cli("check", "s.toml")
    assert checked.returncode == 2 and "line 2" in checked.stderr


@pytest.mark.parametrize("name", ["empty.toml", "empty.yaml"])
def test_an_empty_file_is_no_selector(name):
    Path(name).write_text("# nothing yet\n")
    with pytest.raises(ConfigError, match="it is empty"):
        load_selector(name)
