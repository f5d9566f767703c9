"""The stock client that peers use. The proxy sets the model, temperature and reply cap."""

import openai
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from benchmarks.agents.meter import Endpoint


def chat_model(endpoint: Endpoint) -> ChatOpenAI:
    return ChatOpenAI(
        model="metered",
        base_url=endpoint.url,
        api_key=SecretStr(endpoint.key),
        disable_streaming=True,
        use_responses_api=False,
        http_client=openai.DefaultHttpxClient(trust_env=False),
    )
