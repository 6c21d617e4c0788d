"""The chat model that ideas and lyrics write and judge with, if one is named.

HONE_SELECT_MODEL_URL=http://localhost:11434/v1 HONE_SELECT_MODEL=llama3.2 make demo
"""

import os

from hone_select import ConfigError
from hone_select.judges import OpenAIClient


def named_model() -> OpenAIClient | None:
    """Any server with OpenAI's API will do."""
    url, name = os.environ.get("HONE_SELECT_MODEL_URL"), os.environ.get("HONE_SELECT_MODEL")
    if not url:
        return None
    if not name:
        raise ConfigError("HONE_SELECT_MODEL_URL is set: name its model in HONE_SELECT_MODEL")
    key = os.environ.get("HONE_SELECT_MODEL_KEY")
    return OpenAIClient(name, base_url=url, api_key=key, max_tokens=400)
