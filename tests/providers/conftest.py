"""A model server, and a client pointed at it whatever the developer's environment holds."""

import os

import pytest

from engine.providers.client import Providers
from tests.support.model_server import API_KEY, ModelServer

_OURS = ("ANTIPHON_MODEL", "OPENAI_", "ANTHROPIC_", "GEMINI_", "OPENROUTER_", "OLLAMA_")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith(_OURS) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
async def server():
    async with ModelServer() as server:
        yield server


@pytest.fixture
async def connect(server):
    clients = []

    def connect(**settings):
        keys = {"gemini_api_key": API_KEY, "openrouter_api_key": API_KEY}
        clients.append(Providers(server.settings(**keys | settings)))
        return clients[-1]

    yield connect
    for client in clients:
        await client.close()


@pytest.fixture
def providers(connect):
    return connect()
