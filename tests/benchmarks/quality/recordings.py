"""The recorded pools as selectors and tasks: each scorer answers from the recording."""

import gzip
import hashlib
import json
import os
from collections import Counter
from pathlib import Path

from hone_select import Selector, Stage, scorer

FOLDER = Path(os.environ["RECORDINGS"])
PRICES = {"cheap_metric": 0, "small_model": 0.1, "small_llm": 1, "big_llm": 10}
LOTS = 5
"""Judges tie a lot, so each task is run under this many names, which draw different lots."""


def json_lines(name):
    with (gzip.open if name.endswith(".gz") else open)(FOLDER / name, "rb") as lines:
        return [json.loads(line) for line in lines]


class Recording:
    def __init__(self, name):
        self.name = name
        about = json.loads((FOLDER / "pools" / f"{name}.scorers.json").read_bytes())
        self.judge, self.about = about["expensive"], about["scorers"]
        self.tasks = json_lines(f"pools/{name}.jsonl.gz")
        # Opaque names, so that neither a pick nor a tiebreak can lean on the source model.
        self.candidates = {}
        for task in self.tasks:
            task["names"] = [opaque(task["id"], c["id"]) for c in task["candidates"]]
            self.candidates |= zip(task["names"], task["candidates"], strict=True)
        self.calls = Counter()

    @property
    def cheap(self):
        """Every scorer of a lower class than the judge that needs no reference answer."""
        dearest = PRICES[self.about[self.judge]["cost_class"]]
        return [
            name
            for name, about in self.about.items()
            if PRICES[about["cost_class"]] < dearest
            if not about.get("needs_reference") and not about.get("part_of")
        ]

    def scorer(self, name, samples=None):
        """With `samples`, each call reads the next draw; otherwise a list is read as its mean."""
        about, drawn = self.about[name], Counter()
        low, high = about["range"]
        lower_wins, unbounded = about["direction"] == "lower", None in about["range"]

        def recorded(candidate, task):
            self.calls[name] += 1
            value = self.candidates[candidate.data]["scores"][name]
            if isinstance(value, list):
                first = drawn[task, candidate.data]
                drawn[task, candidate.data] += 1
                value = mean(value if samples is None else value[first : first + 1])
            return -value if unbounded and lower_wins and value is not None else value

        scale = "relative" if unbounded else (high, low) if lower_wins else (low, high)
        cost = PRICES[about["cost_class"]]
        return scorer(recorded, name=name, scale=scale, cost=cost, samples=samples or 1, retries=0)

    def selector(self, cheap=(), keep_top=None):
        """The cheap scorers, a cut, then the set's expensive judge."""
        first = [Stage([self.scorer(name) for name in cheap], keep_top)] if cheap else []
        return Selector(self.name, stages=[*first, Stage([self.scorer(self.judge)])])

    def truth(self, name):
        return self.candidates[name]["truth"]

    def random_pick(self, task):
        return mean([self.truth(name) for name in task["names"]])

    def quality(self, task, winner):
        """Where nothing could be scored, a user would have to pick at random."""
        return self.random_pick(task) if winner is None else self.truth(winner)

    def measure(self, selector, tasks):
        """In process: the mean truth of each task's winners, and the judge's calls for one run."""
        self.calls.clear()
        qualities = []
        for task in tasks:
            names = (f"{task['id']} {lot}" for lot in range(LOTS))
            results = (selector.run(n, candidates=task["names"], orchestrate=False) for n in names)
            qualities.append(
                mean([self.quality(task, r.winner and r.winner.data) for r in results])
            )
        return qualities, self.calls[self.judge] / len(tasks) / LOTS


def opaque(*parts):
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def mean(values):
    present = [value for value in values if value is not None]
    return sum(present) / len(present) if present else None
