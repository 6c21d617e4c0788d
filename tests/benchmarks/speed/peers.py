"""In process, beside DSPy's BestOfN and its-hub's, with stand-ins that sleep and no network."""

import asyncio
import itertools
import time

import dspy
import its_hub

from hone_select import Selector, Stage, generator, scorer
from tests.benchmarks.timing import medians, row, shown

GENERATE, CHEAP, JUDGE = 0.2, 0.01, 0.3


def has_hook(number):
    """Every fourth draft breaks the rule, and no tool scores those."""
    return number % 4 != 3


def hone_pipeline(judged, judge_lanes):
    @generator(concurrency=16)
    async def write(task, variation):
        await asyncio.sleep(GENERATE)
        return variation.index

    @scorer(concurrency=16, scale=(0, 16))
    async def cheap(candidate):
        await asyncio.sleep(CHEAP)
        return candidate.data

    @scorer(concurrency=judge_lanes, scale=(0, 16), cost=1)
    async def judge(candidate):
        await asyncio.sleep(JUDGE)
        judged.append(candidate.data)
        return candidate.data

    stages = [Stage([cheap], keep_top=4), Stage([judge])]
    selector = Selector(
        "pipeline", generate=write, n=16, gates=[lambda c: has_hook(c.data)], stages=stages
    )
    return lambda: selector.run("task", orchestrate=False).winner.data


def hone_free(n):
    stages = [Stage([scorer(scale=(0, n), name="value")(lambda candidate: candidate.data)])]
    selector = Selector(
        "free", generate=lambda task, variation: variation.index, n=n, stages=stages
    )
    return lambda: selector.run("task", orchestrate=False).winner.data


def with_dspy(n, judged=None):
    """With `judged`, the sleeping pipeline; without, everything is free."""

    def select():
        numbers = itertools.count()

        class Writer(dspy.Module):
            def __init__(self):
                super().__init__()
                self.never_called = dspy.Predict("a -> b")  # BestOfN wants a predictor.

            def forward(self):
                if judged is not None:
                    time.sleep(GENERATE)
                return dspy.Prediction(number=next(numbers))

        def reward(_inputs, prediction):
            if judged is not None:
                if not has_hook(prediction.number):
                    return -1.0
                time.sleep(CHEAP + JUDGE)
                judged.append(prediction.number)
            return float(prediction.number)

        unused = dspy.LM(
            "openai/unused", api_base="http://127.0.0.1:9/v1", api_key="none", cache=False
        )
        with dspy.context(lm=unused):
            return dspy.BestOfN(Writer(), n, reward, threshold=float("inf"))().number

    return select


def with_its_hub(n, judged=None, judge_lanes=16):
    def select():
        numbers = itertools.count()

        class Writer:
            async def agenerate_single(self, messages, **_):
                if judged is not None:
                    await asyncio.sleep(GENERATE)
                return {"role": "assistant", "content": str(next(numbers))}

        async def reward(number, lanes):
            if not has_hook(number):
                return -1.0
            await asyncio.sleep(CHEAP)
            async with lanes:
                await asyncio.sleep(JUDGE)
            judged.append(number)
            return float(number)

        class Rewards:
            async def ascore(self, conversations, **_):
                drafts = [int(conversation[-1].content) for conversation in conversations]
                if judged is None:
                    return drafts
                lanes = asyncio.Semaphore(judge_lanes)
                return await asyncio.gather(*(reward(number, lanes) for number in drafts))

        return int(its_hub.BestOfN(Rewards()).infer(Writer(), "task", n)["content"])

    return select


def compare(label, works, repeats):
    assert len({work() for work in works}) == 1, "they must all pick the same winner"
    ours, *theirs = medians(works, repeats)
    row(label, shown(ours), *map(shown, theirs))
    row("  ours as a multiple of theirs", "", *(f"{ours / other:.2f}x" for other in theirs))
    return ours


def main():
    row("", "hone-select", "its-hub", "DSPy")
    judged = [], [], []
    works = [hone_pipeline(judged[0], 16), with_its_hub(16, judged[1]), with_dspy(16, judged[2])]
    ours = compare("N=16 pipeline", works, 3)
    row("  judge calls a selection", *(len(calls) // 5 for calls in judged))
    row("  ours as a multiple of the critical path", f"{ours / (GENERATE + CHEAP + JUDGE):.3f}x")
    compare(
        "N=16 pipeline, judge takes four at a time",
        [hone_pipeline([], 4), with_its_hub(16, [], 4)],
        5,
    )
    for n, repeats in ((16, 51), (1_000, 15), (10_000, 3)):
        compare(f"N={n:,}, all free", [hone_free(n), with_its_hub(n), with_dspy(n)], repeats)
