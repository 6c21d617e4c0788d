"""`samples=8` on the recorded draws of a noisy judge, against one and eight draws for everyone."""

from hone_select import Selector, Stage
from tests.benchmarks.quality.recordings import Recording, mean
from tests.benchmarks.timing import row


def main():
    recording = Recording("answers")
    row("", "right", "calls")
    for judge in ("large", "small"):
        recording.judge = judge
        for label, samples, draws_a_call in (
            ("one draw", 1, 1),
            ("racing", 8, 1),
            ("all", None, 8),
        ):
            selector = Selector("race", stages=[Stage([recording.scorer(judge, samples)])])
            right, calls = recording.measure(selector, recording.tasks)
            row(f"{judge} judge, {label}", f"{mean(right):.1%}", f"{calls * draws_a_call:.1f}")
