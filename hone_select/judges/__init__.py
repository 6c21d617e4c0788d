"""Models as judges, generators and embedders, over a client that you pass in."""

from hone_select.judges.clients.anthropic import AnthropicClient
from hone_select.judges.clients.openai import OpenAIClient, OpenAIEmbedder
from hone_select.judges.exchange import Client, Reply, Request, Token
from hone_select.judges.generators import PromptGenerator, one_per_model
from hone_select.judges.kinds import GateJudge, ListJudge, PairJudge, ScoreJudge

__all__ = [
    "AnthropicClient", "Client", "GateJudge", "ListJudge", "OpenAIClient", "OpenAIEmbedder",
    "PairJudge", "PromptGenerator", "Reply", "Request", "ScoreJudge", "Token", "one_per_model",
]  # fmt: skip
