"""A selector for each feature, at a given size."""

import os

import numpy as np

from hone_select import Selector, Stage, generator, scorer
from hone_select.commands import CommandScorer
from tests.benchmarks.speed.workload import best_of_16, checksum, length, variety, write


def cached_rerun(n):
    stage = Stage([scorer(one, version="1", cost=1) for one in (length, variety, checksum)])
    return Selector("cached", generate=generator(write, version="1"), n=n, stages=[stage])


def embedding_dedup(n):
    def embed(texts):
        return np.random.default_rng(0).normal(size=(len(texts), 384))

    return best_of_16.replace(n=n, dedup=embed)


def four_files_of_megabytes(size):
    def render(variation):
        block = os.urandom(2**20)
        with (path := variation.workdir / "take.bin").open("wb") as file:
            file.writelines([block] * size)
        return path

    return Selector("files", generate=render, n=4)


def tournament(n):
    def prefer(first, second):
        return "first" if first.data > second.data else "second"

    return best_of_16.replace(n=n, pairwise=prefer, policy="pairwise_tournament")


def command_scorer(n):
    return best_of_16.replace(n=n, stages=[Stage([CommandScorer("echo", ["echo", "0.5"])])])


def racing(n):
    return best_of_16.replace(n=n, stages=[Stage([scorer(checksum, samples=8)])])


def first_above_never_met(n):
    return best_of_16.replace(n=n, policy="first_above", threshold=1)


def paid_calls(n):
    return best_of_16.replace(n=n, stages=[Stage([scorer(checksum, cost=1)])])


def cascade(n):
    stages = [Stage([length, variety]), Stage([checksum])]
    return best_of_16.replace(n=n, stages=stages)
