"""The real SDKs against a loopback server."""

import json
import math
import pickle
from pathlib import Path

import pytest

from hone_select import Budget, Candidate, ConfigError, Selector, ServiceError, Stage, load
from hone_select.judges import (
    AnthropicClient,
    OpenAIClient,
    OpenAIEmbedder,
    PromptGenerator,
    Request,
    ScoreJudge,
    one_per_model,
)
from hone_select.judges.clients.prices import Prices
from tests.model_server import HANG, anthropic_reply, failure, openai_reply
from tests.scripted import fates, select, stored_bytes

KEY = "plain-looking-key-1234"
FOUR = '{"reason": "fine", "score": 4}'
PNG = b"\x89PNG\r\n\x1a\n" + bytes(8)
REPLIES = {OpenAIClient: openai_reply, AnthropicClient: anthropic_reply}
both = pytest.mark.parametrize("kind", REPLIES)


def judged(service, kind=OpenAIClient, candidates=("a",), client=None, **options):
    client = kind("tiny", base_url=service.url, **client or {})
    return select(candidates, ScoreJudge("critic", client=client, scale=(1, 5), **options))


def score(result):
    return result.ranking[0].scores["critic"]


def test_openai_is_sent_only_what_was_set_and_asked_for_the_reason_first(service):
    service.script = [openai_reply(FOUR)]
    result = judged(service)
    (body,) = service.bodies
    assert body.keys() == {"model", "messages", "response_format"}
    assert list(body["response_format"]["json_schema"]["schema"]["properties"]) == [
        "reason",
        "score",
    ]
    assert (score(result).value, score(result).reason, result.spent.tokens) == (4, "fine", 120)


def test_anthropic_is_sent_its_own_format_and_its_thinking_is_not_read(service):
    service.script = [anthropic_reply(FOUR, cache_read_input_tokens=50)]
    Path("a.png").write_bytes(PNG)
    result = judged(service, AnthropicClient, [Path("a.png")])
    (body,) = service.bodies
    assert body.keys() == {"model", "messages", "system", "max_tokens", "output_config"}
    (image,) = [part for part in body["messages"][0]["content"] if part["type"] == "image"]
    assert image["source"]["media_type"] == "image/png"
    assert (score(result).value, result.spent.tokens) == (4, 170)


@pytest.mark.parametrize("field", [None, "max_completion_tokens"])
def test_the_token_limit_goes_under_the_name_that_the_service_takes(service, field):
    service.script = [openai_reply(FOUR)]
    judged(service, client={"max_tokens": 50, "max_tokens_field": field})
    limits = {name: value for name, value in service.bodies[0].items() if "tokens" in name}
    assert limits == {field or "max_tokens": 50}


@both
@pytest.mark.parametrize("fault", [failure(429, retry_after="0"), failure(500, retry_after_ms="1")])
def test_one_layer_retries(service, kind, fault):
    service.script = [fault]
    assert score(judged(service, kind)).value is None
    assert len(service.bodies) == 3
    service.script = [fault, REPLIES[kind](FOUR)]
    assert score(judged(service, kind)).value == 4


@both
def test_a_request_that_is_plainly_wrong_is_not_repeated(service, kind):
    service.script = [failure(400, "the prompt is too long")]
    assert "too long" in score(judged(service, kind)).error
    assert len(service.bodies) == 1


@both
def test_a_hang_times_out_and_its_connection_is_closed(service, kind):
    service.script = [REPLIES[kind](FOUR), HANG]
    judged(service, kind, ["so that the connection pool exists"])
    assert "timed out" in score(judged(service, kind, timeout_seconds=0.5, retries=0)).error
    assert service.hung_up.wait(20)


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        (OpenAIClient, openai_reply(FOUR, "length")),
        (OpenAIClient, openai_reply(FOUR, "content_filter")),
        (OpenAIClient, openai_reply(None, message={"refusal": "Score: 1"})),
        (OpenAIClient, openai_reply(None, message={"reasoning_content": "Score: 1"})),
        (AnthropicClient, anthropic_reply(FOUR, "max_tokens")),
        (AnthropicClient, anthropic_reply(FOUR, "refusal")),
    ],
)
def test_a_cut_off_or_refused_reply_is_missing_though_it_parses_and_is_paid_for(
    service, kind, reply
):
    service.script = [reply]
    result = judged(service, kind, client={"price": (1, 10)})
    assert (score(result).value, result.spent.tokens) == (None, 360)
    assert result.spent.usd == pytest.approx(3 * (100 + 200) / 1e6)


@both
@pytest.mark.parametrize("payload", [b"<html>gateway</html>", {"choices": []}])
def test_an_answer_that_is_no_completion_is_a_missing_score(service, kind, payload):
    service.script = [(200, payload, {})]
    assert service.url in score(judged(service, kind, retries=0)).error


@both
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (failure(401, f"wrong key: {KEY}"), "did not accept the key"),
        (failure(404, f"unknown, for {KEY}"), "has no model 'tiny'"),
        (failure(429, "insufficient_quota"), "check the account"),
    ],
)
def test_a_wrong_key_or_model_stops_the_run_at_once(service, kind, fault, message):
    service.script = [fault]
    with pytest.raises(ServiceError, match=message) as raised:
        judged(service, kind, "abcdef", client={"api_key": KEY})
    assert (len(service.bodies), load("last").status) == (1, "unfinished")
    assert KEY not in str(raised.value) and KEY.encode() not in stored_bytes()


@both
def test_a_key_is_sent_but_never_recorded_even_when_the_service_quotes_it(service, kind):
    service.script = [failure(500, KEY, retry_after="0"), REPLIES[kind](FOUR.replace("fine", KEY))]
    result = judged(service, kind, client={"api_key": KEY})
    assert KEY in json.dumps(service.headers)
    assert score(result).reason == "[hidden]" and KEY.encode() not in stored_bytes()


def test_the_vendors_key_does_not_go_to_another_server(service, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    service.script = [openai_reply(FOUR)]
    judged(service)
    assert KEY not in json.dumps(service.headers)


def test_a_judge_without_its_key_is_found_before_anything_is_generated(service):
    made = []
    client = OpenAIClient("tiny", base_url=service.url, api_key_env="NOT_SET")
    with pytest.raises(ConfigError, match="set the variable NOT_SET"):
        select(None, ScoreJudge("critic", client=client), generate=lambda task: made.append(1))
    assert not made


def test_prices_come_from_the_list_by_address_and_never_by_name_alone():
    usage = {"input_tokens": 1_000_000, "output_tokens": 0}
    assert Prices("gpt-4o", "https://api.openai.com/v1", None).of(usage, {}) == 2.5
    assert Prices("gpt-4o", "https://models.example.org/v1", None).of(usage, {}) is None


def test_a_money_cap_needs_a_price_and_then_holds_for_generator_and_judge(service):
    service.script = [lambda body: openai_reply(FOUR if "response_format" in body else str(body))]

    def selector(**price):
        client = OpenAIClient("tiny", base_url=service.url, local=False, max_tokens=100, **price)
        return Selector(
            "capped",
            generate=PromptGenerator("writer", client=client, prompt="{{ task }} {{ angle }}"),
            n=50,
            vary={"angle": range(50)},
            stages=[Stage([ScoreJudge("critic", client=client, scale=(1, 5))])],
            budget=Budget(usd=0.01),
        )

    with pytest.raises(ConfigError, match="price of 'critic'"):
        selector()
    result = selector(price=(1, 10)).run("t", orchestrate=False)
    assert (result.status, result.decision.budget_stop) == ("selected", "usd")
    assert result.spent.usd == pytest.approx(len(service.bodies) * 300 / 1e6)
    assert result.spent.usd <= 0.01


def test_log_probabilities_weigh_the_score_and_give_a_confidence(service):
    def token(text, **chances):
        others = [{"token": t[-1], "logprob": math.log(p)} for t, p in chances.items()]
        return {"token": text, "logprob": 0, "top_logprobs": others}

    tokens = [token('{"reason": "3 faults", "score": '), token("4", p4=0.6, p5=0.4), token("}")]
    service.script = [
        openai_reply("".join(t["token"] for t in tokens), logprobs={"content": tokens})
    ]
    weighted = score(judged(service, weighted=True))
    assert (weighted.value, weighted.confidence, service.bodies[0]["logprobs"]) == (4.4, 0.6, True)
    service.script = [openai_reply(FOUR)]
    plain = score(judged(service, candidates="b", weighted=True))
    assert (plain.value, plain.confidence) == (4, None)


def test_a_fixed_seed_still_gives_each_candidate_its_own_draw(service):
    service.script = [lambda body: openai_reply(f"draft {body['seed']} {body['temperature']}")]
    client = OpenAIClient("tiny", base_url=service.url, seed=7)
    result = select(generate=PromptGenerator("w", client=client), n=4, vary={"temperature": [0, 1]})
    assert len({entry.data for entry in result.ranking}) == 4
    assert [body["temperature"] for body in service.bodies] == [0, 1, 0, 1]


def test_each_model_makes_one_candidate(service):
    service.script = [lambda body: openai_reply(f"by {body['model']}")]
    clients = [OpenAIClient(name, base_url=service.url) for name in ("small", "large")]
    result = select(generate=one_per_model(clients, prompt="{{ task }}"))
    assert {e.generator: e.data for e in result.ranking} == {
        "small": "by small",
        "large": "by large",
    }


def test_an_embedder_sets_near_duplicates_aside(service):
    def vectors(body):
        rows = [[1, 0] if "cat" in text else [0, 1] for text in body["input"]]
        data = [{"index": i, "embedding": row, "object": "embedding"} for i, row in enumerate(rows)]
        return {"data": data[::-1], "usage": {"prompt_tokens": 9}}

    service.script = [vectors]
    result = select(["cat", "a cat", "dog"], dedup=OpenAIEmbedder("embed", base_url=service.url))
    assert [data for data, fate in fates(result).items() if fate == "near_duplicate"] in (
        ["cat"],
        ["a cat"],
    )
    assert result.spent.tokens == 9


def test_a_prompt_that_the_server_silently_shortened_is_no_score(service):
    service.script = [openai_reply(FOUR, tokens=(4096, 20))]
    assert "context length" in score(judged(service, candidates=["word " * 9000])).error


def test_anthropic_refuses_audio_rather_than_judging_without_it(service):
    sound = Candidate(b"RIFF....WAVE" + bytes(8))
    assert "takes no audio" in score(judged(service, AnthropicClient, [sound])).error
    assert not service.bodies


def test_a_client_survives_pickling_and_counts_inside_a_users_own_function(service):
    service.script = [openai_reply("hello")]
    client = pickle.loads(pickle.dumps(OpenAIClient("tiny", base_url=service.url)))
    result = select(
        generate=lambda task: client(Request([{"role": "user", "content": task}])).text, n=1
    )
    assert (result.winner.data, result.spent.tokens) == ("hello", 120)


def test_local_only_refuses_a_client_not_known_to_be_local(service):
    for client in (lambda request: FOUR, OpenAIClient("big:cloud", base_url=service.url)):
        with pytest.raises(ConfigError, match="not known to be local"):
            select("a", ScoreJudge("critic", client=client), local_only=True)
    assert not service.bodies


def test_a_money_cap_of_a_few_times_the_spend_makes_every_candidate(service):
    """Room was kept for every judge call at its worst, which took 30 times the real spend."""
    service.script = [
        lambda body: openai_reply(FOUR if "response_format" in body else str(body)[-40:])
    ]
    client = OpenAIClient("big", base_url=service.url, local=False, max_tokens=100, price=(3, 15))
    result = Selector(
        "capped",
        generate=PromptGenerator("writer", client=client),
        n=8,
        dedup="off",
        stages=[Stage([ScoreJudge("critic", client=client, scale=(1, 5))])],
        budget=Budget(usd=0.04),
    ).run("t", orchestrate=False)
    assert (result.spent.calls, result.decision.budget_stop) == (16, None)
