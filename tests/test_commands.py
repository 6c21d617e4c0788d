import sys
from pathlib import Path

import pytest

from hone_select import ConfigError
from hone_select.commands import CommandGate, CommandGenerator, CommandScorer
from tests.processes import is_running, wait_until
from tests.scripted import fates, select


def python(code):
    return [sys.executable, "-S", "-c", f"import json, sys; request = json.load(sys.stdin); {code}"]


def sh(script):
    return ["sh", "-c", script]


def test_a_scorer_reads_json_and_prints_a_number_or_an_object():
    bare = CommandScorer("bare", python("print(len(request['candidate']['data']))"), scale=(0, 20))
    answer = "{'score': 1, 'reason': request['task']['topic'], 'usage': {'tokens': 5}}"
    code = f"print(json.dumps({answer}))"
    result = select(
        ["$(touch pwned); é"], bare, CommandScorer("full", python(code)), task={"topic": "rain"}
    )
    assert (result.winner.scores["bare"].value, result.winner.scores["full"].reason) == (17, "rain")
    assert result.spent.tokens == 5 and not Path("pwned").exists()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 0.9; echo broken pipe >&2; exit 3", "exited with status 3; stderr: broken pipe"),
        ("kill -9 $$", "killed by signal 9"),
        ("echo loading; echo 0.9", "not one JSON value"),
        ("true", "not one JSON value"),
        ("echo NaN", "not a finite number"),
        ("""echo '{"rating": 1}'""", "without 'score'"),
        ("yes", "printed over 8 MB"),
    ],
)
def test_anything_else_is_a_missing_score(script, cause):
    score = select(["x" * 200_000], CommandScorer("judge", sh(script))).ranking[0].scores["judge"]
    assert score.value is None and cause in score.error


def test_a_crashed_gate_is_unverified_not_failed():
    script = """case "$(cat)" in *good*) echo true;;
        *poor*) echo '{"passed": false}';; *) exit 1;; esac"""
    result = select(["good", "poor", "odd"], gates=[CommandGate("rule", sh(script))])
    assert fates(result) == {"good": "won", "poor": "rejected", "odd": "unverified"}


@pytest.mark.parametrize("ending", ["echo stuck >&2; wait", "echo 1"])
def test_the_whole_process_group_ends_with_the_command(ending):
    judge = CommandScorer(
        "judge", sh(f"sleep 600 & echo $! > pid; {ending}"), timeout_seconds=1, retries=0
    )
    score = select("a", judge).ranking[0].scores["judge"]
    assert score.value == 1 or score.error == "timed out after 1 s; stderr: stuck"
    wait_until(lambda: not is_running(Path("pid").read_text().strip()))


def test_a_generator_prints_text_or_names_its_files():
    text = CommandGenerator(
        "text", python("print(request['task'], request['variation']['params']['t'])")
    )
    assert set(fates(select(generate=text, n=2, vary={"t": [1, 2]}))) == {"task 1", "task 2"}
    code = (
        "open(request['variation']['workdir'] + '/a.wav', 'w').write('sound');"
        "print(json.dumps({'data': 7, 'files': {'audio': 'a.wav'}}))"
    )
    winner = select(generate=CommandGenerator("render", python(code)), n=1).winner
    assert (winner.data, winner.files["audio"].read_text()) == (7, "sound")


def test_the_cache_key_covers_the_files_that_the_arguments_name_but_no_secret():
    def run(key):
        judge = CommandScorer("judge", ["sh", "judge.sh", "--api-key", key], version="1", cost=1)
        result = select("a", judge)
        return result.winner.total, result.spent.cost

    Path("judge.sh").write_text("echo 0.1")
    assert [run("first-secret"), run("second-secret")] == [(0.1, 1), (0.1, 0)]
    Path("judge.sh").write_text("echo 0.2")
    assert run("first-secret") == (0.2, 1)


@pytest.mark.parametrize("argv", ["python score.py", [], ["no-such-program"], ["./absent.sh"]])
def test_a_command_that_cannot_run_is_refused_when_it_is_built(argv):
    with pytest.raises(ConfigError, match="CommandScorer"):
        CommandScorer("judge", argv)


@pytest.mark.parametrize(
    "printed", [".5", '{"score": 0.5, "usage": null}', '{"score": 0.5, "usage": {"x": 1}}']
)
def test_a_score_is_read_as_other_tools_print_it(printed):
    assert select("a", CommandScorer("echo", ["echo", printed])).winner.total == 0.5
