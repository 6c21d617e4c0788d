"""Pools whose true quality is known, and scorers that see it through more or less noise."""

import random

from hone_select import Selector, Stage, scorer
from hone_select.analysis import label


def truth(text):
    return random.Random(text).random()


def noisy(name, signal, **options):
    """`signal` is the share of its score that is the truth."""

    def score(candidate):
        return signal * truth(candidate.data) + (1 - signal) * truth(name + candidate.data)

    return scorer(score, name=name, **options)


def write(task, variation):
    return f"{task} draft {variation.index}"


def cascade(*, cheap_signal, keep_top=None, n=10, **settings):
    stages = [
        Stage([noisy("cheap", cheap_signal)], keep_top),
        Stage([noisy("judge", 0.9, cost=10)]),
    ]
    return Selector("made-up", generate=write, n=n, stages=stages, **settings)


def run_many(selector, count, *, labelled=False):
    results = [selector.run(f"task {number}", orchestrate=False) for number in range(count)]
    for result in results if labelled else ():
        label(result.run_id, {entry.id: truth(entry.data) for entry in result.ranking})
    return results
