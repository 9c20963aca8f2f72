"""What is sent: routes, each model's parameters, and replayed reasoning."""

import json

import aiohttp
import pytest

from engine.providers.base import Entry
from engine.providers.history import CONTINUE, OPENING
from engine.providers.profiles import profile_of
from infra.model_settings import ModelSettings
from models.parts import TextPart
from tests.providers.calls import ANTHROPIC, CHAT, RESPONSES, ask, each_format, user
from tests.support.model_server import API_KEY, DEFAULT_ANSWER, Think

BOUND = {
    "type": "adaptive",
    "display": "summarized",
    "block_binding": {"prefix_mismatch_behavior": "drop_block"},
}


@pytest.mark.parametrize(
    ("model", "effort", "expected"),
    [
        (CHAT, None, {"max_tokens": 4000, "reasoning_effort": None, "prompt_cache_key": None}),
        ("openai:gpt-5.4", "none", {"max_completion_tokens": 4000, "reasoning_effort": "none"}),
        ("openai:gpt-5-mini", "none", {"reasoning_effort": "low"}),
        ("openai:gpt-4o", "high", {"reasoning_effort": None}),
        ("ollama:qwen3:8b", "low", {"model": "qwen3:8b", "reasoning_effort": "low"}),
        ("gemini:gemini-3.8-flash", "none", {"reasoning_effort": "low"}),
        ("openrouter:a/b", "high", {"reasoning": {"effort": "high"}, "cache_control": None}),
        ("openrouter:anthropic/b", None, {"cache_control": {"type": "ephemeral"}}),
        (RESPONSES, "high", {"reasoning": {"effort": "high", "summary": "auto"}, "store": False}),
        ("openai-responses:gpt-4.1", "high", {"reasoning": None, "max_output_tokens": 4000}),
        (ANTHROPIC, None, {"thinking": BOUND, "cache_control": {"type": "ephemeral"}}),
        (ANTHROPIC, "none", {"thinking": BOUND, "output_config": {"effort": "low"}}),
        ("anthropic:claude-opus-4-8", "none", {"thinking": None, "output_config": None}),
        ("anthropic:claude-opus-4-8", "high", {"output_config": {"effort": "high"}}),
        (
            "anthropic:claude-haiku-4-5",
            "high",
            {"thinking": {"type": "enabled", "budget_tokens": 2000}},
        ),
    ],
)
async def test_each_model_gets_the_parameters_it_takes(server, providers, model, effort, expected):
    await ask(providers, model, reasoning_effort=effort, max_output_tokens=4000)
    assert {name: server.requests[0].body.get(name) for name in expected} == expected


def test_openai_itself_is_asked_through_responses():
    profile = profile_of(ModelSettings(openai_api_key="k").endpoint("openai:gpt-6.2-sol"))
    assert (profile.wire, profile.cache_key) == ("responses", True)


async def test_a_key_goes_only_to_its_own_provider(server, providers):
    for model in (CHAT, "ollama:llama3"):
        await ask(providers, model)
    sent = [request.headers.get("Authorization") for request in server.requests]
    assert sent == [f"Bearer {API_KEY}", None]


async def test_proxy_variables_are_honoured(server, connect, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    await ask(connect(openai_base_url="http://models.invalid/v1"), CHAT)
    assert server.requests[0].headers["Host"] == "models.invalid"


async def test_no_proxy_is_honoured(server, connect, monkeypatch):
    async with type(server)() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        await ask(connect(), CHAT)
    assert (len(server.requests), len(proxy.requests)) == (1, 0)


@each_format
async def test_reasoning_returns_only_to_the_model_that_made_it(server, providers, model):
    server.script([Think("Private."), "Yes."])
    answer = Entry("assistant", (await ask(providers, model)).parts(), model)
    for reader in (model, f"{model}-next"):
        await ask(providers, reader, user("Hi"), answer, user("On"), instructions="Changed.")
    assert ["Private." in json.dumps(r.body) for r in server.requests[1:]] == [True, False]
    assert server.requests[1].messages == server.requests[2].messages


@pytest.mark.parametrize("model", [RESPONSES, ANTHROPIC])
async def test_reasoning_with_no_text_returns_too(server, providers, model):
    server.script([Think(""), "Yes."])
    parts = (await ask(providers, model)).parts()
    await ask(providers, model, user("Hi"), Entry("assistant", parts, model), user("On"))
    secret = parts[0].opaque.get("redacted") or parts[0].opaque["encrypted_content"]
    assert secret in json.dumps(server.requests[1].body)


async def test_reasoning_goes_back_whole_or_not_at_all(server, providers):
    server.script([Think("\x00"), "Yes", Think("Private."), "."])
    answer = Entry("assistant", (await ask(providers, CHAT)).parts(), CHAT)
    await ask(providers, CHAT, user("Hi"), answer, user("On"))
    assert server.requests[1].body["messages"][2] == {"role": "assistant", "content": "Yes."}


@each_format
async def test_an_irregular_history_is_repaired(server, providers, model):
    def said(role, text):
        return Entry(role, [TextPart(text)])

    entries = [said("assistant", "Welcome."), said("system", "Note."), said("assistant", "\n\n")]
    await ask(providers, model, *entries, user("Hi"), said("assistant", "So"), instructions=" ")
    assert server.requests[0].messages == [
        ("user", OPENING),
        ("assistant", "Welcome."),
        ("user", "(A system message in this conversation:)\nNote."),
        ("user", "Hi"),
        ("assistant", "So"),
        ("user", CONTINUE),
    ]


async def test_a_template_that_needs_alternating_roles_is_learnt(server, providers):
    assert (await ask(providers, "openai:strict", user("A"), user("B"))).text == DEFAULT_ANSWER
    assert server.requests[1].messages[-1] == ("user", "A\n\nB")


@each_format
@pytest.mark.parametrize(
    ("old", "new"),
    [("Private.", "Altered."), ('"Yes."', '" "'), ('"stream":', '"novelty": 1, "stream":')],
)
async def test_the_stand_in_refuses_what_providers_refuse(server, providers, model, old, new):
    server.script([Think("Private."), "Yes."])
    answer = Entry("assistant", (await ask(providers, model)).parts(), model)
    await ask(providers, model, user("Hi"), answer, user("On"))
    good = server.requests[1]
    headers = {name: value for name, value in good.headers.items() if name != "Content-Length"}
    body = json.dumps(good.body).replace(old, new)
    async with aiohttp.request("POST", server.url + good.path, data=body, headers=headers) as bad:
        assert (bad.status, len(server.refusals)) == (400, 1)
