import asyncio
import inspect
import itertools
import threading
from collections import Counter

import pytest

from hone_select import ConfigError, best_of_n


def scripted(*outputs):
    remaining = iter(outputs)

    def answer(question: str, *, polite: bool = True):
        """Answers."""
        output = next(remaining)
        if isinstance(output, Exception):
            raise output
        return output

    return answer


def wrap(*outputs, **options):
    options = {"n": len(outputs), "reward": lambda output, inputs: output} | options
    return best_of_n(scripted(*outputs), orchestrate=False, **options)


def test_it_keeps_the_signature_and_gives_the_reward_the_inputs():
    seen = []
    best = wrap(1, reward=lambda output, inputs: seen.append(inputs) or True)
    assert (best("why"), seen) == (1, [{"question": "why", "polite": True}])
    assert (inspect.signature(best), best.__doc__) == (inspect.signature(scripted()), "Answers.")
    with pytest.raises(TypeError):
        best()


def test_it_stops_at_the_threshold_and_compares_rewards_raw():
    full = wrap(-5, 40, 70, 90, threshold=50).full_result("q")
    assert (full.output, full.best_score, full.scores) == (70, 70, [-5, 40, 70])
    assert (full.attempt_count, full.stopped_early) == (3, True)
    assert wrap(-3e-15, -1e-15, -2e-15)("q") == -1e-15
    assert wrap(2, 9, 4, threshold=None)("q") == 9


def test_a_failed_attempt_is_skipped_with_a_warning_and_failures_are_counted_per_call():
    best = wrap(
        OSError("one"),
        0.5,
        OSError("two"),
        OSError("three"),
        0.2,
        OSError("four"),
        n=3,
        fail_count=2,
    )
    with pytest.warns(RuntimeWarning, match="attempt [13] failed: OSError"):
        assert [best("q"), best("q")] == [0.5, 0.2]
    assert [attempt.score for attempt in best.attempts()] == [None, 0.2, None]
    assert len(best.attempts(all_runs=True)) == 6


@pytest.mark.filterwarnings("ignore:answer")
def test_it_raises_the_last_failure_after_fail_count_in_a_row():
    with pytest.raises(KeyError):
        wrap(0.5, OSError(), KeyError(), 1, fail_count=2)("q")
    with pytest.raises(KeyError):
        wrap(OSError(), KeyError())("q")


@pytest.mark.filterwarnings("ignore:answer")
def test_an_unscored_attempt_wins_only_if_none_has_a_score():
    assert wrap("text", -9, float("nan"))("q") == -9
    assert wrap(OSError(), "first", "second")("q") == "first"


@pytest.mark.filterwarnings("ignore:answer")
def test_without_a_reward_it_only_retries():
    best = wrap(OSError(), None, "never asked for", reward=None)
    assert best("q") is None
    assert len(best.attempts()) == 2


def test_arguments_and_outputs_that_cannot_be_recorded_pass_through_untouched():
    lock, made = threading.Lock(), []

    class Writer:
        @best_of_n(reward=lambda output, inputs: made.index(output) / 2, orchestrate=False)
        def write(self, guard):
            assert guard is lock
            made.append(object())
            return made[-1]

    assert Writer().write(lock) is made[2]


def test_an_async_function_stays_async_and_still_stops_early():
    counter = itertools.count()

    async def reward(output, inputs):
        return output == 1

    @best_of_n(n=5, reward=reward, orchestrate=False)
    async def draw():
        return next(counter)

    assert inspect.iscoroutinefunction(draw)
    assert (asyncio.run(draw()), next(counter)) == (1, 2)


def test_a_cached_prefect_task_gives_each_attempt_a_fresh_sample(server):
    from prefect import task

    counter = itertools.count()
    sample = task(lambda prompt: next(counter), name="sample", cache_key_fn=lambda *_: "one key")
    full = best_of_n(sample, reward=lambda output, inputs: output / 10).full_result("p")
    assert full.scores == [0, 0.1, 0.2] and full.result.run.link.flow_run_id


@pytest.mark.parametrize("options", [{"n": 0}, {"reward": 3}, {"stroe": "x"}, {"fail_count": 0}])
def test_bad_settings_fail_at_once(options):
    with pytest.raises(ConfigError):
        wrap(1, **options)


def test_a_reward_that_cannot_be_called_is_refused_before_any_attempt():
    with pytest.raises(ConfigError, match=r"take \(output, inputs\)"):
        best_of_n(str, reward=lambda output: 1)


def test_the_reward_is_given_the_output_as_its_own_type():
    texts = iter(["ab", "aaab", "aab"])

    def commonest(output, inputs):
        return output["letters"].most_common(1)[0][1]

    count = best_of_n(
        lambda: {"letters": Counter(next(texts))},
        reward=commonest,
        threshold=None,
        orchestrate=False,
    )
    assert count()["letters"].most_common(1) == [("a", 3)]
