import asyncio

import pytest

from tests.support.client import CONVERSE, eventually, refused
from tests.support.model_server import DEFAULT_ANSWER, Gate


async def busy_session(client, model, *then):
    """A session whose turn has written "One " and waits at the gate."""
    gate = Gate()
    model.script(["One ", gate, "two"], *then)
    session_id = (await client.send("First"))["session"]["id"]
    await gate.reached()
    return session_id, gate


async def test_a_message_starts_a_session_and_is_answered(owner):
    turn = await owner.ask("Hi", turn="messages { role text author { name } }")
    assert (turn["outcome"], turn["text"], turn["attempt"]) == ("COMPLETED", DEFAULT_ANSWER, 1)
    assert turn["messages"] == [
        {"role": "USER", "text": "Hi", "author": {"name": "Owner"}},
        {"role": "ASSISTANT", "text": DEFAULT_ANSWER, "author": None},
    ]
    session = await owner.session(turn["sessionId"])
    assert (session["title"], session["phase"], session["preview"]) == (
        "Hi",
        "IDLE",
        DEFAULT_ANSWER,
    )


async def test_the_model_is_sent_the_instructions_and_the_whole_history(owner, model):
    agent_id = await owner.create_agent(instructions="Be brief.")
    session_id = (await owner.ask("One", agentId=agent_id))["sessionId"]
    await owner.ask("Two", sessionId=session_id)
    first, second = (request.messages for request in model.requests)
    assert first[0] == ("system", "Be brief.")
    assert second == [*first, ("assistant", DEFAULT_ANSWER), ("user", "Two")]


async def test_converse_streams_from_the_message_to_the_end_of_its_turn(subscriber, model):
    gate = Gate()
    model.script(["One ", gate, "two"])
    async with subscriber.converse("Hi", clientMessageId="a") as stream:
        await stream.until_draft("One ")
        gate.open()
        await stream.rest()
    assert stream.kinds == [
        "MessageStored",
        "TurnStarted",
        "SessionChanged",
        "MessageStored",
        "TurnEnded",
    ]
    assert stream.seqs == [1, 2, 3, 4, 5]
    deltas = [event for event in stream.events if event["__typename"] == "TextDelta"]
    answer = stream.stored[3]["message"]
    assert [(d["text"], d["reset"], d["seq"], d["messageId"]) for d in deltas] == [
        ("One ", True, 3, answer["id"]),
        ("two", False, 3, answer["id"]),
    ]
    assert (answer["text"], answer["finishReason"]) == ("One two", "STOP")


async def test_converse_on_a_socket_needs_a_client_message_id(owner):
    async with owner.using(transport="ws").converse("Hi") as stream:
        error = await refused(stream.next())
    assert (error.code, error.field) == ("VALIDATION_FAILED", "clientMessageId")


async def test_a_repeated_converse_attaches_to_the_same_turn(subscriber, model):
    gate = Gate()
    model.script(["One ", gate, "two"])
    async with subscriber.converse("Hi", clientMessageId="a") as first:
        await first.until_draft("One ")
    async with subscriber.converse("Hi", clientMessageId="a") as again:
        await again.until_draft("One ")
        gate.open()
        await again.rest()
    async with subscriber.converse("Hi", clientMessageId="a") as late:
        await late.rest()
    assert again.seqs == late.seqs == [1, 2, 3, 4, 5]
    assert len(model.requests) == 1


@pytest.mark.parametrize(("cancel", "outcome"), [(True, "CANCELLED"), (False, "COMPLETED")])
async def test_leaving_converse_stops_the_turn_only_if_asked(subscriber, model, cancel, outcome):
    gate = Gate()
    model.script(["One ", gate, "two"])
    session_id = await subscriber.create_session()
    async with subscriber.follow(session_id, 0) as watching:
        async with subscriber.converse(
            "Hi", sessionId=session_id, clientMessageId="a", cancel=cancel
        ) as stream:
            await stream.until_draft("One ")
        if not cancel:
            await subscriber.session(session_id)
            gate.open()
        assert (await watching.until("TurnEnded"))["turn"]["outcome"] == outcome


@pytest.mark.parametrize("new_session", [True, False])
async def test_a_send_retried_in_parallel_is_stored_once(owner, model, new_session):
    where = {} if new_session else {"sessionId": await owner.create_session()}
    retry = {"clientMessageId": "a", "whenBusy": "REJECT", **where}
    sent = await asyncio.gather(*(owner.send("Hi", **retry) for _ in range(8)))
    assert len({each["message"]["id"] for each in sent}) == 1
    turn = await owner.ask("Hi", **retry)
    assert await owner.transcript(turn["sessionId"]) == ["Hi", DEFAULT_ANSWER]
    assert (
        len(model.requests)
        == len((await owner.query("{ sessions { nodes { id } } }"))["nodes"])
        == 1
    )


async def test_a_client_message_id_cannot_name_two_messages(owner):
    await owner.ask("Hi", clientMessageId="a")
    other_text = await refused(owner.send("Bye", clientMessageId="a"))
    elsewhere = await refused(
        owner.send("Hi", clientMessageId="a", sessionId=await owner.create_session())
    )
    assert other_text.code == elsewhere.code == "CONFLICT"
    guest = await owner.guest()
    assert (await guest.ask("Bye", clientMessageId="a"))["outcome"] == "COMPLETED"


async def test_queued_messages_wait_and_are_read_together_by_the_next_turn(owner, model):
    session_id, gate = await busy_session(owner, model)
    second = await owner.send("Second", sessionId=session_id)
    assert second["message"]["position"] is None
    async with owner.converse("Third", sessionId=session_id) as stream:
        await stream.until("SessionChanged")
        session = await owner.session(session_id, "queuedMessages { text }")
        assert session["queuedMessages"] == [{"text": "Second"}, {"text": "Third"}]
        assert await owner.transcript(session_id) == ["First"]
        gate.open()
        await stream.rest()
    assert stream.kinds.count("TurnEnded") == 2
    assert await owner.transcript(session_id) == [
        "First",
        "One two",
        "Second",
        "Third",
        DEFAULT_ANSWER,
    ]
    assert (await owner.session(session_id, "queuedMessages { id }"))["queuedMessages"] == []


async def test_reject_refuses_a_message_while_a_turn_runs(owner, model):
    session_id, _ = await busy_session(owner, model)
    error = await refused(owner.send("Second", sessionId=session_id, whenBusy="REJECT"))
    assert error.code == "TURN_IN_PROGRESS"
    assert (await owner.session(session_id, "queuedMessages { id }"))["queuedMessages"] == []


async def test_interrupt_stops_the_turn_and_is_answered(owner, model):
    session_id, _ = await busy_session(owner, model)
    async with owner.follow(session_id) as stream:
        await stream.until_draft("One ")
        turn = await owner.ask("Second", sessionId=session_id, whenBusy="INTERRUPT")
        assert (await stream.until("TurnEnded"))["turn"]["outcome"] == "CANCELLED"
    assert turn["outcome"] == "COMPLETED"
    assert await owner.transcript(session_id) == ["First", "One ", "Second", DEFAULT_ANSWER]


async def test_the_queue_has_a_limit(owner, model):
    session_id, _ = await busy_session(owner, model)
    await asyncio.gather(*(owner.send(f"Number {n}", sessionId=session_id) for n in range(100)))
    assert (await refused(owner.send("One more", sessionId=session_id))).code == "LIMIT_EXCEEDED"


async def test_a_stop_keeps_the_text_so_far_and_closes_the_providers_stream(owner, model):
    session_id, _ = await busy_session(owner, model)
    async with owner.follow(session_id) as stream:
        await stream.until_draft("One ")
    stopped = await owner.stop(session_id)
    assert (stopped["outcome"], stopped["session"]["phase"]) == ("STOPPED", "IDLE")
    assert stopped["session"]["lastTurn"]["outcome"] == "CANCELLED"
    await model.wait_for_aborts(1)
    turn = (
        await owner.session(
            session_id,
            "lastTurn { text usage { estimated outputTokens } messages { finishReason } }",
        )
    )["lastTurn"]
    assert (turn["text"], turn["usage"]) == ("One ", {"estimated": True, "outputTokens": 1})
    assert turn["messages"][-1]["finishReason"] == "INTERRUPTED"
    assert (await owner.stop(session_id))["outcome"] == "NO_ACTIVE_TURN"


async def test_a_stop_that_names_an_older_turn_does_nothing(owner, model):
    older = await owner.ask("Hi")
    gate = Gate()
    model.script([gate, "Fine"])
    await owner.send("Again", sessionId=older["sessionId"])
    stopped = await owner.stop(older["sessionId"], turnId=older["id"])
    assert (stopped["outcome"], stopped["session"]["phase"]) == ("NO_ACTIVE_TURN", "RUNNING")


async def test_a_stop_by_client_message_id_withdraws_or_stops(owner, model):
    model.script([Gate()])
    session_id = (await owner.send("First", clientMessageId="read"))["session"]["id"]
    async with owner.converse("Second", sessionId=session_id, clientMessageId="queued") as stream:
        queued = (await stream.next())["message"]
        assert (await owner.stop(session_id, clientMessageId="queued"))["outcome"] == "WITHDRAWN"
        assert (await stream.rest())[-1]["messageIds"] == [queued["id"]]
    again = await refused(owner.ask("Second", sessionId=session_id, clientMessageId="queued"))
    assert again.code == "INVALID_STATE"
    assert (await owner.stop(session_id, clientMessageId="unknown"))["outcome"] == "NO_ACTIVE_TURN"
    assert (await owner.stop(session_id, clientMessageId="read"))["outcome"] == "STOPPED"
    assert await owner.transcript(session_id) == ["First"]


async def test_messages_still_queued_start_a_turn_after_a_stop(owner, model):
    model.script([Gate()])
    session_id = (await owner.send("First"))["session"]["id"]
    await model.wait_for_requests(1)
    await owner.send("Second", sessionId=session_id)
    await owner.stop(session_id)

    async def answered():
        return await owner.transcript(session_id) == ["First", "Second", DEFAULT_ANSWER]

    await eventually(answered)


@pytest.mark.parametrize(
    ("input", "code", "field"),
    [
        ({"text": ""}, "VALIDATION_FAILED", "text"),
        ({"text": " \n\u3000"}, "VALIDATION_FAILED", "text"),
        ({"text": 3}, "VALIDATION_FAILED", "text"),
        ({"text": "x" * 1_000_001}, "LIMIT_EXCEEDED", "text"),
        ({"clientMessageId": "x" * 257}, "VALIDATION_FAILED", "clientMessageId"),
        ({"model": "nobody:nothing"}, "VALIDATION_FAILED", "model"),
        ({"model": "gemini:has-no-key"}, "VALIDATION_FAILED", "model"),
        ({"context": [{"key": "a b", "value": ""}]}, "VALIDATION_FAILED", "context"),
        ({"context": [{"key": "a", "value": "x" * 2001}]}, "VALIDATION_FAILED", "context"),
        ({"context": [{"key": "a", "value": ""}] * 2}, "VALIDATION_FAILED", "context"),
        (
            {"context": [{"key": f"k{n}", "value": ""} for n in range(21)]},
            "VALIDATION_FAILED",
            "context",
        ),
        ({"sessionId": "ses_unknown"}, "NOT_FOUND", None),
        ({"sessionId": "\x00"}, "NOT_FOUND", None),
        ({"agentId": "agt_unknown"}, "NOT_FOUND", None),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_bad_input_is_refused_and_stores_nothing(server, owner, input, code, field):
    error = await refused(owner.send(**{"text": "Hi"} | input))
    assert (error.code, error.field) == (code, field)
    assert await server.sql("SELECT count(*) FROM sessions") == [(0,)]


async def test_text_is_kept_exactly_up_to_the_limit(owner):
    text = " é😀\t\r\n\\u0000 <b>'\"".ljust(1_000_000, "x")
    turn = await owner.ask(text)
    assert (await owner.transcript(turn["sessionId"]))[0] == text


async def test_what_postgres_cannot_hold_is_replaced(owner, model):
    model.script(["c\x00d"])
    turn = await owner.ask(
        "a\x00b\ud83d", clientMessageId="\x00", context=[{"key": "k", "value": "\x00"}]
    )
    assert await owner.transcript(turn["sessionId"]) == ["a\ufffdb\ufffd", "c\ufffdd"]
    inline = r'mutation { sendMessage(input: {text: "e\u0000f"}) { message { text } } }'
    assert (await owner.query(inline))["message"]["text"] == "e\ufffdf"


async def test_a_repeated_converse_goes_on_after_the_last_event_id(owner):
    await owner.ask("Hi", clientMessageId="a")
    repeat = {"text": "Hi", "clientMessageId": "a"}
    async with owner.subscribe(CONVERSE, input=repeat, headers={"last-event-id": "3"}) as stream:
        await stream.rest()
    assert stream.seqs == [4, 5]


async def test_converse_cannot_be_sent_with_get(server, owner):
    query = 'subscription { converse(input: {text: "Hi"}) { seq } }'
    headers = owner.headers | {"accept": "text/event-stream"}
    async with owner.http.get(owner.endpoint, params={"query": query}, headers=headers) as response:
        assert "BAD_REQUEST" in await response.text()
    assert await server.sql("SELECT count(*) FROM sessions") == [(0,)]


async def test_a_token_that_expires_does_not_stop_the_turn(owner, model):
    gate = Gate()
    model.script([gate, "One"], [gate, "Two"])
    guest = await owner.guest(ttlSeconds=1)
    waiting = asyncio.ensure_future(refused(guest.ask("Waited for")))
    async with guest.using(transport="ws").converse(
        "Hi", clientMessageId="a", cancel=True
    ) as stream:
        assert (await refused(stream.rest())).code == 4403
    error = await waiting
    assert (error.code, error.extensions["afterSeq"]) == ("TOKEN_EXPIRED", 0)
    guest = await owner.guest()
    gate.open()
    for session_id in (stream.stored[2]["session"]["id"], error.extensions["sessionId"]):
        assert (await guest.at_rest(session_id))["lastTurn"]["outcome"] == "COMPLETED"
