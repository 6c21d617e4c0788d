"""Rule 12: what is cached, and by what key."""

import argparse
import datetime
import functools
import string
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from hone_select import Selector, Stage, generator, scorer
from hone_select.calls.fingerprint import fingerprint
from tests.scripted import select, table

LIMIT = 3


def test_only_a_versioned_component_is_cached_and_a_new_pool_pays_for_what_is_new():
    scores = dict.fromkeys("abc", 0.5)
    versioned, plain = table("versioned", scores, version="1"), table("plain", scores)
    select("ab", versioned, plain)
    select("abc", versioned, plain, weights={"versioned": 3})
    assert (sorted(versioned.asked), len(plain.asked)) == (["a", "b", "c"], 5)
    select("a", versioned, task="another")
    assert len(versioned.asked) == 4


def test_bumping_a_scorer_renders_nothing_again_but_another_seed_does():
    calls = Counter()

    @generator(version="1")
    def render(task, variation):
        calls["render"] += 1
        (path := variation.workdir / "a.txt").write_text(str(variation.seed))
        return path

    def run(version, seed=0):
        judge = scorer(version=version)(lambda candidate: calls.update(["judge"]) or 1)
        return Selector("s", generate=render, stages=[Stage([judge])]).run(
            "t", seed=seed, orchestrate=False
        )

    first, bumped = run("1"), run("2")
    assert (calls, first.winner.data) == ({"render": 3, "judge": 6}, bumped.winner.data)
    first.winner.data.unlink()
    assert run("2").winner.data.exists() and calls["render"] == 4
    run("2", seed=1)
    assert calls["render"] == 7


def test_errors_are_never_cached_and_the_refresh_setting_recomputes(monkeypatch):
    judge = table("judge", {"a": 1, "b": None}, version="1")
    select("ab", judge), select("ab", judge)
    assert Counter(judge.asked) == {"a": 1, "b": 2}
    monkeypatch.setenv("PREFECT_TASKS_REFRESH_CACHE", "true")
    select("a", judge)
    assert judge.asked.count("a") == 2


def test_a_changed_global_or_a_changed_file_in_the_task_is_not_served_stale(monkeypatch):
    @scorer(version="1")
    def short(candidate, task):
        return len(candidate.data) <= LIMIT and task["rules"].read_text() == "on"

    selector = Selector("s", stages=[Stage([short])])

    def total():
        return selector.run(
            {"rules": Path("rules")}, candidates=["abc"], orchestrate=False
        ).winner.total

    Path("rules").write_text("off")
    assert total() == 0
    Path("rules").write_text("on")
    assert total() == 1
    monkeypatch.setitem(globals(), "LIMIT", 2)
    assert total() == 0


@dataclass
class Rules:
    words: list


class Keyword:
    def __init__(self, word, api_key="one"):
        self.word, self.api_key, self.calls, self.log = word, api_key, 0, []

    def __call__(self, candidate):
        self.calls += 1
        self.log.append(self.api_key)
        return self.holds(candidate)

    def holds(self, candidate):
        return self.word in candidate


class Decorated:
    def __init__(self, word):
        self.word = word

    @scorer(version="1")
    def holds(self, candidate):
        return self.word in candidate


@dataclass(slots=True)
class Slotted:
    word: str


def reader(config):
    return lambda candidate: config.word


def copying(word):
    """A store to a local object's attribute once marked every value of that name as state."""

    def score(candidate):
        body = argparse.Namespace()
        body.word = word
        return body

    return score


class Copying(Keyword):
    def __call__(self, request):
        request.word = self.word


def closure(value):
    return lambda candidate: value


@pytest.mark.parametrize(
    "make",
    [
        closure,
        Keyword,
        lambda word: closure([word]),
        lambda word: closure({"words": {word}}),
        lambda word: closure(Rules([word])),
        lambda word: closure(closure(word)),
        lambda word: Keyword(word).holds,
        lambda word: Decorated(word).holds,
        lambda word: functools.partial(max, key=word),
        lambda word: lambda candidate, word=word: word,
        lambda word: closure(Slotted(word)),
        lambda word: closure(string.Template(word)),
        lambda word: closure(datetime.date(2027, 1, len(word))),
        lambda word: closure(Decimal(len(word))),
        lambda word: closure(np.array([len(word)])),
        lambda word: reader(argparse.Namespace(word=word)),
        lambda word: reader(type("Config", (), {"word": word})),
        copying,
        Copying,
        lambda word: eval(f"lambda candidate: {word!r}"),
    ],
)
def test_the_key_covers_code_and_bound_values(make):
    assert fingerprint(make("rain")) == fingerprint(make("rain")) != fingerprint(make("sun"))


def test_the_key_leaves_out_secrets_and_what_the_code_itself_changes():
    used = Keyword("rain", api_key="two")
    used("rain")
    assert fingerprint(used) == fingerprint(Keyword("rain"))


def test_the_cache_holds_across_processes():
    Path("main.py").write_text(
        "from hone_select import *\n"
        "WORDS = {'a', 'b', 'c'}\n"
        "@scorer(version='1', cost=1)\n"
        "def known(c): return c.data in WORDS and c.data in {'a', 'x', 'y'}\n"
        "selector = Selector('s', stages=[Stage([known])])\n"
        "print(selector.run(0, candidates=['a'], orchestrate=False).spent.cost)\n"
        "import sys; assert 'prefect' not in sys.modules"
    )
    costs = [subprocess.check_output([sys.executable, "main.py"], text=True) for _ in range(2)]
    assert costs == ["1.0\n", "0.0\n"]


def test_the_key_leaves_out_what_a_held_clients_own_methods_change():
    @dataclass
    class Client:
        model: str
        calls: int = 0

        def count(self):
            self.calls += 1

        def ask(self):
            self.count()

    def asking(client):
        return lambda candidate: client.ask()

    used = asking(Client("small"))
    used(None)
    assert (
        fingerprint(used)
        == fingerprint(asking(Client("small")))
        != fingerprint(asking(Client("big")))
    )
