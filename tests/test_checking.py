from hypothesis import given
from hypothesis import strategies as st

from hone_select import Selector, Stage
from hone_select.checking import check
from tests.scripted import referee, table

LETTERS = "abcdefgh"
scores = st.fixed_dictionaries(dict.fromkeys(LETTERS, st.sampled_from([None, 0, 0.5, 0.52, 1])))
choices = st.fixed_dictionaries(
    {
        "missing": st.sampled_from(["renormalize", "reject"]),
        "floor": st.sampled_from([None, 0.4]),
        "policy": st.sampled_from(["argmax", "pairwise_tournament"]),
        "fallback": st.sampled_from(["none", "best_rejected"]),
        "tie_margin": st.sampled_from([0, 0.5]),
    }
)


@given(scores, scores, choices, st.sampled_from([1, 3]))
def test_no_run_makes_more_calls_than_the_worst_case(first, second, settings, keep_top):
    last = table("judge", second, samples=3, retries=0)
    selector = Selector(
        "test",
        generate=lambda variation: LETTERS[variation.index],
        n=8,
        stages=[
            Stage([table("cheap", first, retries=0)], keep_top, keep_margin=0.1),
            Stage([last]),
        ],
        pairwise=referee("ba", "cb", "dc", "ad", "ha", retries=0),
        **settings,
    )
    calls = [call.component for call in selector.run("task", orchestrate=False).run.calls]
    for step in check(selector.parts).steps:
        assert calls.count(step.component) <= step.worst.calls
