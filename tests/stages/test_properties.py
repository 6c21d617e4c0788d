"""What holds for any pool and any settings."""

from hypothesis import given
from hypothesis import strategies as st

from hone_select import Budget, Stage, load, scorer
from hone_select.stages.order import decide
from hone_select.stages.recorded import RecordedEvidence
from tests.scripted import referee, select, table

score = st.sampled_from([None, 0, 0.25, 0.5, 0.55, 0.75, 1])
row = st.tuples(st.sampled_from([True, True, True, False, None]), score, score, score)
pools = st.dictionaries(st.sampled_from("abcdefgh"), row, min_size=1)
choices = st.fixed_dictionaries(
    {
        "keep_top": st.sampled_from([None, 1, 2, 3]),
        "missing": st.sampled_from(["renormalize", "reject", "zero"]),
        "floor": st.sampled_from([None, 0.3]),
        "tie_margin": st.sampled_from([0, 0.1]),
        "policy": st.sampled_from(["argmax", "pairwise_tournament"]),
        "fallback": st.sampled_from(["none", "best_rejected"]),
        "cost": st.none() | st.integers(0, 40),
    }
)


def run(pool, names, choices, concurrency=1):
    choices = dict(choices)
    rule, x, y, z = (
        table(
            name,
            {key: row[place] for key, row in pool.items()},
            cost=place,
            concurrency=concurrency,
        )
        for place, name in enumerate(["rule", "x", "y", "z"])
    )
    return select(
        names,
        gates=[rule],
        stages=[Stage([x], keep_top=choices.pop("keep_top")), Stage([y, z])],
        pairwise=referee("ba", "cb", "ac", "ed", "ha", cost=2, concurrency=concurrency),
        budget=Budget(cost=choices.pop("cost")),
        **choices,
    )


@given(pools, choices, st.randoms(use_true_random=False))
def test_shuffling_and_concurrency_change_no_ranking(pool, choices, random):
    shuffled = random.sample(list(pool), len(pool))
    first, second = run(pool, pool, choices), run(pool, shuffled, choices, concurrency=4)
    assert [(e.id, e.fate, e.total) for e in first.ranking] == [
        (e.id, e.fate, e.total) for e in second.ranking
    ]


@given(pools, choices)
def test_winners_pass_the_gate_or_are_flagged_and_the_record_gives_the_same_decision(pool, choices):
    result = run(pool, pool, choices)
    assert sorted(entry.data for entry in result.ranking) == sorted(pool)
    if result.winner is not None and pool[result.winner.data][0] is not True:
        assert (result.status, "rule" in result.winner.failed) == ("fallback", True)
    assert choices["cost"] is None or result.spent.cost <= choices["cost"]
    stored = load(result.run_id)
    assert decide(stored.run.setup, RecordedEvidence(stored.run.answers)) == result.decision
    assert stored.explain() == result.explain()


@given(
    pools,
    st.sampled_from([0.5, 0.75, 1]),
    st.sampled_from(["none", "best_rejected", "first_valid"]),
)
def test_first_above_does_not_depend_on_the_size_of_its_waves(pool, threshold, fallback):
    def winner(concurrency):
        x, y = (
            table(f"s{p}", {k: row[p] for k, row in pool.items()}, concurrency=concurrency)
            for p in (1, 2)
        )
        rule = table("rule", {key: row[0] for key, row in pool.items()})
        result = select(
            pool, gates=[rule], stages=[Stage([x]), Stage([y])], policy="first_above",
            threshold=threshold, fallback=fallback,
        )  # fmt: skip
        return result.status, result.winner and (result.winner.data, result.winner.total)

    assert winner(1) == winner(3) == winner(8)


@given(st.integers(0, 60), st.integers(1, 8), st.sets(st.integers(0, 30)))
def test_spend_stays_under_the_cap_with_retries_at_any_concurrency(cap, concurrency, flaky):
    from hone_select import TransientError, generator

    paid = []

    def pay(cost, value):
        paid.append(cost)
        if len(paid) in flaky:
            raise TransientError("busy", retry_after_seconds=0)
        return value

    write = generator(cost=2, concurrency=concurrency)(
        lambda task, variation: pay(2, variation.index)
    )
    judge = scorer(cost=3, concurrency=concurrency, samples=2)(lambda candidate: pay(3, 0.5))
    result = select(None, judge, generate=write, n=8, budget=Budget(cost=cap))
    assert sum(paid) == result.spent.cost <= cap
