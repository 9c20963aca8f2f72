"""/agui over plain HTTP: threads, retries, hidden details and bad input."""

import asyncio
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from models.base import now
from models.events import Delta
from models.messages import Message
from models.parts import ReasoningPart, TextPart
from server.agui.events import Writer
from tests.support.agui import checked, of_type, refusal, run, running, session_of, user
from tests.support.client import eventually
from tests.support.model_server import DEFAULT_ANSWER, Call, Gate


def snapshot(events):
    return of_type(events, "MESSAGES_SNAPSHOT")[-1]["messages"]


def contents(messages):
    return [each["content"] for each in messages]


async def test_a_thread_is_one_session_of_one_person_for_good(server, owner, model):
    name = "\x00 any " * 2000
    runs = await asyncio.gather(*(run(owner, user("Hi"), threadId=name) for _ in range(5)))
    (session_id,) = {session_of(events) for events in runs}
    assert {events[-1]["type"] for events in runs} == {"RUN_FINISHED"}
    assert await owner.transcript(session_id) == ["Hi", DEFAULT_ANSWER]
    assert (len(model.requests), len(await server.sql("SELECT FROM sessions"))) == (1, 1)

    guest = await owner.guest()
    agent = {"agentId": await owner.create_agent(instructions="Be brief."), "theirOwn": 1}
    theirs = await run(guest, user("Hi"), threadId=name, forwardedProps=agent)
    assert session_of(theirs) != session_id
    assert model.requests[-1].messages[0] == ("system", "Be brief.")
    assert await refusal(guest, user("Hi"), threadId=session_id) == (404, "NOT_FOUND")
    assert await refusal(owner, user("Other"), threadId=name) == (400, "CONFLICT")

    async def purged():
        return not await server.sql("SELECT 1 FROM sessions WHERE id = $1", session_id)

    await owner.delete_session(session_id)
    await eventually(purged)
    assert await refusal(owner, user("Hi"), threadId=name) == (404, "NOT_FOUND")


async def test_a_client_is_brought_what_it_missed_ahead_of_its_new_message(owner):
    session_id = (await owner.ask("From elsewhere"))["sessionId"]
    held = snapshot(await run(owner, threadId=session_id))
    assert contents(held) == ["From elsewhere", DEFAULT_ANSWER]
    events = await run(owner, held[0], user("Mine"), threadId=session_id)
    first, second = of_type(events, "MESSAGES_SNAPSHOT")
    assert (first["messages"], second["messages"]) == (held, [*held, user("Mine")])
    assert await owner.transcript(session_id) == [*contents(held), "Mine", DEFAULT_ANSWER]


async def test_a_turn_can_outlast_its_connection_and_be_joined_again(owner, model):
    gate = Gate()
    model.script(["One ", gate, "two"])
    async with running(owner, user("Hi"), params={"cancelOnDisconnect": "false"}) as first:
        message_id = (await first.until("TEXT_MESSAGE_CONTENT"))[-1]["messageId"]
    half = {"id": message_id, "role": "assistant", "content": "One "}
    async with running(owner, user("Hi"), half) as second:
        assert snapshot(await second.until("TEXT_MESSAGE_CONTENT")) == [user("Hi")]
        gate.open()
        deltas = of_type(await second.until(None), "TEXT_MESSAGE_CONTENT")
    assert [(d["messageId"], d["delta"]) for d in deltas] == [
        (message_id, "One "),
        (message_id, "two"),
    ]


async def test_a_stop_or_a_deletion_from_elsewhere_ends_the_run(owner, model):
    model.script(["One ", Gate()], ["Two ", Gate()])
    async with running(owner, user("Hi")) as events:
        session_id = session_of(await events.until("TEXT_MESSAGE_CONTENT"))
        await owner.stop(session_id)
        assert (await events.until(None))[-1]["outcome"] == {"type": "cancelled"}
    async with running(owner, user("Again", "u2")) as events:
        await events.until("TEXT_MESSAGE_CONTENT")
        await owner.delete_session(session_id)
        assert (await events.until(None))[-1]["code"] == "NOT_FOUND"


async def test_hidden_details_stay_hidden_except_what_the_person_decides_or_runs(
    owner, host, model
):
    await host.register(owner, "look")
    await host.register(owner, "erase", "DESTRUCTIVE")
    agent = {"agentId": await owner.create_agent(hideToolDetails=True)}
    names = ["look", "erase", "mine"]
    calls = [Call(name, {"q": f"secret-{name}"}) for name in names]
    model.script(calls, calls)
    tools = [{"name": name, "description": "A tool."} for name in ("look", "mine")]
    guest = await owner.guest()
    for client, shown in ((owner, names), (guest, names[1:])):
        live = await run(client, user("Go"), params=agent, tools=tools)
        for events in (live, await run(client)):
            assert [name for name in names if f"secret-{name}" in json.dumps(events)] == shown

    resume = {"interruptId": live[-1]["outcome"]["interrupts"][0]["id"], "status": "resolved"}
    assert await refusal(owner, resume=[resume]) == (404, "NOT_FOUND")
    for payload in (None, {"approved": "no"}):
        unfit = [resume | {"payload": payload}]
        assert await refusal(guest, resume=unfit) == (422, "VALIDATION_FAILED")
    events = await run(guest, resume=[resume | {"status": "cancelled"}])
    (call_id,) = events[-1]["outcome"]["pendingToolCallIds"]
    failed = {"id": "t", "role": "tool", "toolCallId": call_id, "content": "", "error": "Broke"}
    await run(guest, failed)
    states = [call["state"] for call in await guest.calls(session_of(live))]
    assert states == ["SUCCEEDED", "REJECTED", "FAILED"]


async def test_bad_input_is_refused_with_a_code_and_does_not_block_the_thread(server, owner, model):
    picture = user([{"type": "image", "source": {"type": "url", "value": "x"}}])
    invalid, malformed = (422, "VALIDATION_FAILED"), (400, "BAD_REQUEST")
    for fields, expected in [
        ({"threadId": None}, malformed),
        ({"threadId": ""}, invalid),
        ({"messages": [{"id": "1", "role": "robot"}]}, malformed),
        ({"messages": [user(" ")]}, invalid),
        ({"messages": [picture]}, invalid),
        ({"messages": [user("Hi", "i" * 201)]}, invalid),
        ({"messages": [user("Hi", str(n)) for n in range(21)]}, (413, "LIMIT_EXCEEDED")),
        ({"state": json.loads("[" * 70 + "]" * 70)}, (413, "LIMIT_EXCEEDED")),
        ({"params": {"agent": "x"}}, invalid),
        ({"params": {"agentId": "agt_none"}}, (404, "NOT_FOUND")),
        ({"forwardedProps": {"agentId": 1}}, invalid),
        ({"resume": [{"interruptId": "x", "status": "cancelled"}]}, (404, "NOT_FOUND")),
        ({"tools": [{"name": "no spaces"}]}, invalid),
        ({"context": [{"description": "Big", "value": "x" * 40_001}]}, invalid),
    ]:
        assert await refusal(owner, user("Hi"), **fields) == expected, fields
    assert await refusal(owner.using(key="wrong"), user("Hi")) == (401, "UNAUTHENTICATED")
    assert await server.sql("SELECT id FROM sessions") == []

    context = [{"description": "Rows", "value": "x" * 2000 + "y"}]
    text = user([{"type": "text", "text": "Hi"}], "u2")
    events = await run(owner, picture, text, context=context)
    assert await owner.transcript(session_of(events)) == ["Hi", DEFAULT_ANSWER]
    assert '"Rows.2":"y"' in model.requests[0].messages[-1][1]


async def test_it_shares_the_rate_limit_and_the_origins(start, http):
    owner = (await start(rate_limit=2, allowed_origins=["https://app.example"])).owner
    await owner.create_session()
    assert [event["type"] for event in await run(owner)] == ["RUN_STARTED", "RUN_FINISHED"]
    assert await refusal(owner) == (429, "RATE_LIMITED")
    for origin, status in (("https://app.example", 200), ("https://other.example", 400)):
        headers = {"origin": origin, "access-control-request-method": "POST"}
        async with http.options(f"{owner.url}/agui", headers=headers) as response:
            assert response.status == status


WORDS = st.text("ab", max_size=2)
DELTAS = st.tuples(
    st.sampled_from(["kept", "lost"]), st.sampled_from(["text", "reasoning"]), WORDS, st.booleans()
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(DELTAS, max_size=6), WORDS, WORDS)
def test_whatever_was_streamed_the_client_ends_with_what_was_stored(deltas, thought, text):
    writer = Writer([])
    for delta in deltas:
        writer.delta(Delta("ses", 1, now(), *delta))
    writer.answer(
        Message.model_construct(id="kept", parts=[ReasoningPart(thought), TextPart(text)])
    )
    held, open_ids = {}, set()
    for event in map(checked, writer.take()):
        kind, message_id = event["type"].partition("MESSAGE")[2], event.get("messageId")
        if kind == "S_SNAPSHOT":
            held = {each["id"]: each["content"] for each in event["messages"]}
        elif kind == "_CONTENT":
            assert message_id in open_ids
            held[message_id] = held.get(message_id, "") + event["delta"]
        elif kind:
            assert (message_id in open_ids) == (kind == "_END")
            open_ids ^= {message_id}
    stored = {"kept:reasoning": thought, "kept": text}
    assert open_ids == set()
    assert {k: v for k, v in held.items() if v} == {k: v for k, v in stored.items() if v}
