import json

import pytest

from models.people import Role
from tests.support.client import refused
from tests.support.model_server import (
    API_KEY,
    DEFAULT_ANSWER,
    DEFAULT_MODEL,
    Cut,
    Gate,
    NoUsage,
    Refuse,
    StreamError,
    Tokens,
)
from tests.support.servers import serving

FORMATS = ["openai:first", "openai-responses:first", "anthropic:first"]
each_format = pytest.mark.parametrize("name", FORMATS)
USAGE = "usage { inputTokens outputTokens cachedTokens reasoningTokens costUsd estimated }"
PREFERENCE = "{ viewer { defaultChatModel } }"


def prefer(client, name):
    selection = "viewer { defaultChatModel }"
    return client.mutate("setDefaultChatModel", "SetDefaultChatModelInput", selection, model=name)


async def answered_by(client, **input):
    turn = await client.ask("Hi", turn="messages { model }", **input)
    assert turn["outcome"] == "COMPLETED"
    return turn["messages"][-1]["model"]


async def whole_turn(client, **input):
    """The ended turn, and the codes of its notices."""
    async with client.converse("Hi", **input) as stream:
        events = await stream.rest()
    return events[-1]["turn"], [each["code"] for each in events if each["__typename"] == "Notice"]


def called(model):
    return [request.model for request in model.requests]


async def test_models_lists_what_is_configured(start):
    settings = {
        "models": ["anthropic:priced", DEFAULT_MODEL, "openai:retired"],
        "model_successors": {"openai:retired": "anthropic:priced"},
        "model_prices": {"anthropic:priced": "3/15"},
        "model_context_tokens": {"anthropic:priced": 9000},
    }
    guest = await (await start(settings)).owner.guest()
    listed = await guest.query(
        """{ models {
          name provider isDefault contextTokens inputUsdPerMillion outputUsdPerMillion } }"""
    )
    assert [tuple(each.values()) for each in listed] == [
        (DEFAULT_MODEL, "openai", True, None, None, None),
        ("anthropic:priced", "anthropic", False, 9000, 3, 15),
    ]


async def test_the_messages_model_comes_before_the_sessions_and_the_agents(owner, model):
    await prefer(owner, "openai:preferred")
    assert await answered_by(owner, agentId=await owner.create_agent("Plain")) == DEFAULT_MODEL
    agent_id = await owner.create_agent(model="openai:agents")
    session_id = await owner.create_session(agentId=agent_id, model="openai:sessions")
    await owner.ask("Hi", sessionId=session_id, model="openai:messages")
    await owner.ask("Hi", sessionId=session_id)
    await owner.update_session(session_id, model=None)
    await owner.ask("Hi", sessionId=session_id)
    assert called(model)[1:] == ["messages", "sessions", "agents"]
    assert await owner.query(PREFERENCE) == {"defaultChatModel": "openai:preferred"}


async def test_picking_a_model_in_a_general_chat_saves_it_for_that_person(server, owner):
    assert await answered_by(owner) == DEFAULT_MODEL
    await owner.ask("Hi", model="openai:picked")
    assert await answered_by(owner) == "openai:picked"
    assert await answered_by(await server.member("Member", Role.MEMBER)) == DEFAULT_MODEL
    session_id = await owner.create_session(model="openai:second")
    await refused(owner.send(" ", model="openai:refused"))
    assert await owner.query(PREFERENCE) == {"defaultChatModel": "openai:second"}
    assert await prefer(owner, None) == {"viewer": {"defaultChatModel": None}}
    assert await answered_by(owner) == DEFAULT_MODEL
    assert await answered_by(owner, sessionId=session_id) == "openai:second"


async def test_a_retired_model_reads_as_its_successor(http, database_url, model, start):
    async with serving(http, database_url, model.settings()) as server:
        agent_id = await server.owner.create_agent(
            model="openai:old", fallbackModels=["openai:old"]
        )
        session_id = await server.owner.create_session(model="openai:old")
    successors = {"openai:old": "openai:middle", "openai:middle": "anthropic:new"}
    owner = (await start({"model_successors": successors})).owner
    for where in ({}, {"agentId": agent_id}, {"sessionId": session_id}, {"model": "openai:old"}):
        assert await answered_by(owner, **where) == "anthropic:new"
    assert await owner.session(session_id, "model") == {"model": "anthropic:new"}
    assert await owner.query(PREFERENCE) == {"defaultChatModel": "anthropic:new"}
    assert await owner.query("{ agents { nodes { model fallbackModels } } }") == {
        "nodes": [{"model": "anthropic:new", "fallbackModels": ["anthropic:new"]}]
    }


async def test_a_model_whose_key_is_gone_gives_way_or_fails_clearly(
    http, database_url, model, start
):
    async with serving(http, database_url, model.settings()) as server:
        await prefer(server.owner, "anthropic:gone")
        alone = await server.owner.create_agent("Alone", model="anthropic:gone")
        backed = await server.owner.create_agent(
            model="anthropic:gone", fallbackModels=["openai:b"]
        )
    owner = (await start({"anthropic_api_key": None})).owner
    assert await answered_by(owner) == DEFAULT_MODEL
    assert await answered_by(owner, agentId=backed) == "openai:b"
    error = (await owner.ask("Hi", agentId=alone))["error"]
    assert (error["code"], "ANTHROPIC_API_KEY" in error["message"]) == ("MODEL_UNAVAILABLE", True)


async def test_a_guest_keeps_to_the_models_on_offer(start):
    settings = {"models": ["openai:offered"], "model_successors": {"openai:old": "openai:offered"}}
    owner = (await start(settings)).owner
    guest = await owner.guest()
    session_id = await guest.create_session()
    errors = [
        await refused(request)
        for name in ("openai:costly", "gemini:has-no-key")
        for request in (
            guest.send("Hi", model=name),
            guest.create_session(model=name),
            guest.import_session("Hi", model=name),
            guest.update_session(session_id, model=name),
            prefer(guest, name),
        )
    ]
    assert {(error.code, error.field) for error in errors} == {("VALIDATION_FAILED", "model")}
    assert len({error.message for error in errors}) == 1, "it tells which providers are set up"
    assert await answered_by(guest, model="openai:old") == "openai:offered"
    agent_id = await owner.create_agent(model="openai:costly")
    assert await answered_by(guest, agentId=agent_id) == "openai:costly"


@each_format
async def test_usage_adds_up_by_call_turn_and_session(start, model, name):
    server = await start({"model_prices": {name: "2/10/0.5/4"}})
    model.script(
        ["One", Tokens(input=1000, output=100, cached=600, cache_write=100, reasoning=30)],
        ["Two", Tokens(input=2**31 - 1, output=10)],
    )
    first = await server.owner.ask("Hi", turn=USAGE, model=name)
    second = await server.owner.ask("Hi", turn=USAGE, model=name, sessionId=first["sessionId"])
    costs = [(300 * 2 + 100 * 10 + 600 * 0.5 + 100 * 4) / 1e6, ((2**31 - 1) * 2 + 10 * 10) / 1e6]
    total = (await server.owner.session(first["sessionId"], USAGE))["usage"]
    assert [tuple(usage.values()) for usage in (first["usage"], second["usage"], total)] == [
        (1000, 100, 600, 30, pytest.approx(costs[0]), False),
        (2**31 - 1, 10, 0, 0, pytest.approx(costs[1]), False),
        (2**31 + 999, 110, 600, 30, pytest.approx(sum(costs), abs=1e-9), False),
    ]
    calls = await server.sql("SELECT session_id, turn_id, model, cost_usd FROM usage ORDER BY id")
    assert calls == [
        (first["sessionId"], turn["id"], name, pytest.approx(cost))
        for turn, cost in zip((first, second), costs, strict=True)
    ]


async def test_an_unknown_price_is_null_and_unreported_tokens_are_estimated(start, model):
    owner = (await start({"model_prices": dict.fromkeys(FORMATS, "1/1")})).owner
    agent_id = await owner.create_agent(toolGroups=[])
    for name in FORMATS:
        model.script(["word " * 80, NoUsage()])
        turn = await owner.ask("word " * 800, turn=USAGE, model=name, agentId=agent_id)
        usage = turn["usage"]
        assert (usage["estimated"], usage["outputTokens"]) == (True, 100)
        assert 1800 <= usage["inputTokens"] <= 1950  # the text, and the core tools
        assert usage["costUsd"] == pytest.approx((usage["inputTokens"] + 100) / 1e6)
    unpriced = await owner.ask("Hi", turn=USAGE, sessionId=turn["sessionId"], model=DEFAULT_MODEL)
    assert (unpriced["usage"]["costUsd"], unpriced["usage"]["estimated"]) == (None, False)
    await owner.ask("Hi", sessionId=turn["sessionId"], model=FORMATS[0])
    total = (await owner.session(turn["sessionId"], USAGE))["usage"]
    assert (total["costUsd"], total["estimated"], total["outputTokens"]) == (None, True, 140)


@each_format
async def test_passing_failures_are_retried_and_only_the_last_text_is_kept(
    server, owner, model, name
):
    gate = Gate()
    model.script(Refuse(429), ["Lost", gate, Cut()], ["Lost too", StreamError()], "Kept")
    async with owner.converse("Hi", model=name) as stream:
        await stream.until_draft("Lost")
        gate.open()
        await stream.until_draft("Kept")
        ended = (await stream.rest())[-1]
    assert [each["code"] for each in stream.stored if "code" in each] == ["PROVIDER_RETRY"] * 3
    assert (ended["turn"]["outcome"], ended["turn"]["attempt"]) == ("COMPLETED", 1)
    assert await owner.transcript(ended["session"]["id"]) == ["Hi", "Kept"]
    assert all(request.body == model.requests[0].body for request in model.requests)
    calls = [
        tokens for (tokens,) in await server.sql("SELECT output_tokens FROM usage ORDER BY id")
    ]
    assert [tokens > 0 for tokens in calls] == [False, True, True, True]
    usage = (await owner.session(ended["session"]["id"], f"lastTurn {{ {USAGE} }}"))["lastTurn"][
        "usage"
    ]
    assert (usage["outputTokens"], usage["estimated"]) == (sum(calls), True)


async def test_retry_after_is_waited_for_and_a_stop_ends_the_wait(owner, model):
    model.script(Refuse(429, retry_after=50), *[Refuse(500)] * 3)
    session_id = await owner.create_session(model="openai:waiting")
    async with owner.converse("Hi", sessionId=session_id) as stream:
        await stream.until("Notice")
    # Another turn outlasts three backoffs, so a retry on backoff alone would have come by now.
    await owner.ask("Hi", model="openai:other")
    assert called(model) == ["waiting", *["other"] * 4]
    assert (await owner.stop(session_id))["session"]["lastTurn"]["outcome"] == "CANCELLED"


async def test_fallback_models_are_tried_in_order(owner, model):
    fallbacks = ["anthropic:second", "openai-responses:third"]
    agent_id = await owner.create_agent(model="openai:first", fallbackModels=fallbacks)
    session_id = await owner.create_session(agentId=agent_id)
    model.script(*[Refuse(503)] * 4, Refuse(500), Refuse(429, retry_after=3600))
    turn, notices = await whole_turn(owner, sessionId=session_id)
    assert turn["outcome"] == "COMPLETED"
    assert called(model) == ["first"] * 4 + ["second"] * 2 + ["third"]
    retry, fallback = "PROVIDER_RETRY", "MODEL_FALLBACK"
    assert notices == [retry, retry, retry, fallback, retry, fallback]
    messages = (await owner.session(session_id, "messages { nodes { model } }"))["messages"]
    assert messages["nodes"][-1] == {"model": "openai-responses:third"}
    assert await answered_by(owner, sessionId=session_id) == "openai:first"


@each_format
async def test_a_spent_quota_goes_to_the_fallback_at_once(owner, model, name):
    spent = Refuse(429, code="insufficient_quota")
    if name.startswith("anthropic"):
        spent = Refuse(400, "Your credit balance is too low.")
    agent_id = await owner.create_agent(model=name, fallbackModels=["openai:second"])
    model.script(spent, "Fine", spent, spent)
    turn, notices = await whole_turn(owner, agentId=agent_id)
    assert (turn["outcome"], notices) == ("COMPLETED", ["MODEL_FALLBACK"])
    error = (await owner.ask("Hi", agentId=agent_id))["error"]
    assert (error["code"], error["retryable"]) == ("PROVIDER_QUOTA_EXHAUSTED", False)
    assert called(model) == ["first", "second"] * 2


@each_format
async def test_a_failure_gives_its_reason_and_no_secret_and_the_session_goes_on(
    owner, model, name, capfd
):
    session_id = await owner.create_session(model=name)
    reason = f"No luck\x00 with {API_KEY} or sk-abcdefgh12345678."
    for answer, calls, code in [
        (Refuse(400, reason), 1, "PROVIDER_REFUSED"),
        (Refuse(401, reason), 1, "PROVIDER_AUTH_FAILED"),
        (Refuse(404, reason), 1, "MODEL_UNAVAILABLE"),
        (Refuse(429, reason), 4, "PROVIDER_RATE_LIMITED"),
        (["Half", StreamError(reason)], 4, "PROVIDER_UNAVAILABLE"),
    ]:
        model.requests.clear()
        model.script(*[answer] * calls)
        async with owner.converse("Hi", sessionId=session_id) as stream:
            ended = (await stream.rest())[-1]
        assert (ended["turn"]["outcome"], ended["session"]["phase"]) == ("FAILED", "IDLE")
        assert ended["turn"]["error"] == {
            "code": code,
            "message": "No luck\ufffd with [removed] or [removed]",
            "retryable": calls > 1,
        }
        assert len(model.requests) == calls
        assert API_KEY not in json.dumps(stream.events) + str(capfd.readouterr())
    await owner.ask("Again", sessionId=session_id)
    assert (await owner.transcript(session_id))[-3:] == ["Half", "Again", DEFAULT_ANSWER]


async def test_a_request_that_is_refused_is_not_sent_to_a_fallback(owner, model):
    model.script(Refuse(400))
    agent_id = await owner.create_agent(model="openai:first", fallbackModels=["openai:second"])
    turn, notices = await whole_turn(owner, agentId=agent_id)
    assert (turn["outcome"], notices, called(model)) == ("FAILED", [], ["first"])


@each_format
async def test_a_silent_provider_is_hung_up_on_then_retried_then_replaced(start, model, name):
    owner = (await start({"model_idle_seconds": 0.3})).owner
    agent_id = await owner.create_agent(model=name, fallbackModels=["offline:demo"])
    no_headers = [Gate(), Refuse(500)]
    model.script(["One", Gate()], no_headers, Refuse(500), Refuse(500))
    async with owner.converse("Hi", agentId=agent_id) as stream:
        await stream.rest()
    notices = [each for each in stream.stored if each["__typename"] == "Notice"]
    assert [each["code"] for each in notices] == ["PROVIDER_RETRY"] * 3 + ["MODEL_FALLBACK"]
    assert ["silent" in each["text"] for each in notices[:2]] == [True, True]
    answer, ended = stream.stored[-2:]
    assert (answer["message"]["model"], ended["turn"]["outcome"]) == ("offline:demo", "COMPLETED")
    await model.wait_for_aborts(2)
