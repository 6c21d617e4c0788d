"""The recorded pools as selectors and tasks: each scorer answers from the recording."""

import gzip
import hashlib
import json
from collections import Counter

from hone_select import Selector, Stage, scorer

PRICES = {"cheap_metric": 0, "small_model": 0.1, "small_llm": 1, "big_llm": 10}


class Recording:
    def __init__(self, folder, name):
        self.name = name
        about = json.loads((folder / "pools" / f"{name}.scorers.json").read_text())
        self.judge, self.about = about["expensive"], about["scorers"]
        with gzip.open(folder / "pools" / f"{name}.jsonl.gz", "rt") as lines:
            self.tasks = [json.loads(line) for line in lines]
        # Opaque names, so that neither a pick nor a tiebreak can lean on the source model.
        self.candidates = {}
        for task in self.tasks:
            task["names"] = [_opaque(task["id"], c["id"]) for c in task["candidates"]]
            self.candidates |= zip(task["names"], task["candidates"], strict=True)
        self.calls = Counter()

    def scorer(self, name, samples=1):
        """With `samples`, each call reads the next draw; otherwise a list is read as its mean."""
        about, drawn = self.about[name], Counter()
        low, high = about["range"]
        lower_wins, unbounded = about["direction"] == "lower", None in about["range"]

        def recorded(candidate):
            self.calls[name] += 1
            value = self.candidates[candidate.data]["scores"][name]
            if isinstance(value, list):
                first = drawn[candidate.data]
                drawn[candidate.data] += samples is not None
                value = _mean(value if samples is None else value[first : first + 1])
            return -value if unbounded and lower_wins and value is not None else value

        scale = "relative" if unbounded else (high, low) if lower_wins else (low, high)
        cost = PRICES[about["cost_class"]]
        return scorer(recorded, name=name, scale=scale, cost=cost, samples=samples or 1, retries=0)

    def selector(self, cheap=(), keep_top=None, **settings):
        """The cheap scorers, a cut, then the set's expensive judge."""
        first = [Stage([self.scorer(name, None) for name in cheap], keep_top)] if cheap else []
        last = Stage([self.scorer(self.judge, None)])
        return Selector(self.name, stages=[*first, last], **settings)

    def truth(self, name):
        return self.candidates[name]["truth"]

    def random_pick(self, task):
        return _mean([self.truth(name) for name in task["names"]])

    def quality(self, task, winner):
        """Where nothing could be scored, a user would have to pick at random."""
        return self.random_pick(task) if winner is None else self.truth(winner)


def _opaque(*parts):
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _mean(values):
    present = [value for value in values if value is not None]
    return sum(present) / len(present) if present else None
