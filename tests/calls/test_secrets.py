"""A key reaches the user's functions and nothing else, and changing it costs nothing."""

import pytest
from pydantic import HttpUrl, SecretStr

from hone_select import ConfigError, InputError, Selector, best_of_n, generator
from hone_select.judges import ScoreJudge
from tests.scripted import select, stored_bytes

KEY = "made0up0key0for0tests0only"


@pytest.mark.parametrize(
    "task",
    [
        {"acmeApiKey": "short-one"},
        {"token": "unknown0token0of0some0length"},
        {"anything": "gsk_" + "a1" * 20},
        {"key": KEY},
        {"url": f"http://localhost/v1?k={KEY}"},
        {"url": HttpUrl("http://me:hunter2@localhost/")},
    ],
    ids=str,
)
def test_a_key_in_the_task_is_not_stored(task, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", KEY)
    seen = []
    result = select(generate=lambda task: seen.append(task) or "a", task=task)
    assert seen[0] == task and [*result.task.values()] == ["[hidden]"]
    assert str(*task.values()).encode() not in stored_bytes()


def test_ordinary_text_under_such_a_name_is_kept(monkeypatch):
    monkeypatch.setenv("SORT_KEY", "created_at")
    task = {"key": "C minor", "token": "the", "column": "created_at", "cache_key": "f0" * 16}
    assert select("a", task=task).task == task


def test_a_key_that_is_a_default_argument_is_not_stored(monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", KEY)
    assert best_of_n(lambda prompt, auth=KEY: "hi", orchestrate=False)("hello") == "hi"
    assert KEY.encode() not in stored_bytes()


def test_a_key_inside_vary_is_refused():
    with pytest.raises(ConfigError, match=r"vary\.api_key would be recorded"):
        Selector("s", generate=lambda: 1, vary={"provider": [{"api_key": "short-one"}]})


@pytest.mark.parametrize(
    ("name", "first", "second", "cost"),
    [
        ("api_key", "first-key", "second-key", 0),
        ("db", "postgresql://me:one@db/a", "postgresql://me:two@db/a", 0),
        ("db", "postgresql://me:one@db/a", "postgresql://me:one@db/b", 1),
        ("password", "to be judged", "another to be judged", 1),
        ("authorization", "approved for MRI", "denied for surgery", 1),
        ("topic", "sk-learn-pipeline-tutorial", "sk-learn-clustering-guide", 1),
        ("design_token", "color-primary-500-hover", "color-primary-600-hover", 1),
        ("letter", SecretStr("Dear Sir"), SecretStr("Dear Madam"), 1),
    ],
)
def test_a_new_key_is_the_same_task_but_a_new_subject_is_not(name, first, second, cost):
    write = generator(version="1", cost=1)(lambda: "a")
    results = [select(generate=write, n=1, task={name: value}) for value in (first, second)]
    assert results[1].spent.cost == cost


def test_a_key_that_a_hook_adds_is_recovered_on_resume():
    seen = []

    def write(task):
        seen.append(task["api_key"])
        assert len(seen) > 1
        return "a"

    selector = Selector(
        "s", generate=write, n=1, before=lambda task: task | {"api_key": "hook-key"}
    )
    failed = selector.run({}, orchestrate=False)
    assert selector.resume(failed.run_id, orchestrate=False).winner and seen == ["hook-key"] * 2

    selector = selector.replace(before=lambda task: task)
    given = selector.run({"api_key": "given-key"}, orchestrate=False)
    with pytest.raises(InputError, match="pass the task again"):
        selector.resume(given.run_id, orchestrate=False)


def test_a_judge_is_shown_everything_but_the_tasks_credentials():
    prompts = []
    judge = ScoreJudge("judge", client=lambda request: prompts.append(str(request.messages)) or "1")
    shown = {"authorization": "denied for surgery", "link": "https://example.com:8080?to=a@b.c"}
    select([{"password": "tr0ub4dor"}], judge, task=shown | {"password": "hunter2", "api_key": KEY})
    assert all(text in prompts[0] for text in [*shown.values(), "tr0ub4dor"])
    assert "hunter2" not in prompts[0] and KEY not in prompts[0]
