"""An aside answers from the transcript, and leaves nothing but its usage."""

from datetime import timedelta

from models.base import now
from tests.support.client import eventually, refused
from tests.support.compaction import SMALL, Narrow, sent
from tests.support.files import upload
from tests.support.model_server import DEFAULT_MODEL, Call, Cut, Finish, Gate, Refuse
from tests.support.rewriting import ASIDE, answer, aside
from tests.support.team import gather_team
from tests.support.usage import set_budget

EARLIER = {"question": "Who?", "answer": "You."}


async def test_it_answers_mid_turn_without_tools_and_stores_only_usage(subscriber, host, model):
    owner, gate = subscriber, Gate()
    await host.register(owner, "look")
    agent_id = await owner.create_agent(instructions="Be kind.")
    model.script([Call("look", {"q": "figs"})], [gate, "Done"], ["So ", "far", Finish("length")])
    session_id = (await owner.send("Find figs", agentId=agent_id))["session"]["id"]
    await gate.reached()
    before = await owner.session(session_id)
    async with aside(owner, session_id, "And now?", earlier=[EARLIER]) as stream:
        *pieces, last = await stream.rest()
    assert "".join(piece["text"] for piece in pieces) == "So far"
    assert last == {"text": "", "finishReason": "LENGTH"}
    request = model.requests[-1]
    texts = [text for _, text in request.messages]
    assert (texts[0], texts[-2], request.tools) == ("Be kind.", "You.", [])
    assert texts[-1].endswith("And now?") and '{"got":{"q":"figs"}}' in "".join(texts)
    assert 4000 in request.body.values()
    assert await owner.session(session_id) == before
    gate.open()
    assert (await owner.at_rest(session_id))["lastTurn"]["text"] == "Done"
    assert await owner.transcript(session_id) == ["Find figs", "", "Done"]
    assert (await owner.session(session_id, "usage { inputTokens }"))["usage"]["inputTokens"] == 300
    assert await answer(owner, await owner.create_session())


async def test_it_leaves_out_the_oldest_of_a_session_that_is_too_long(start, model):
    owner = (await start(models={"model_context_tokens": {DEFAULT_MODEL: 8000}})).owner
    session_id = await owner.import_session(*(f"Line {n}. " + "word " * 80 for n in range(200)))
    too_long = Refuse(400, "prompt is too long")
    model.script(too_long, "Short")
    assert await answer(owner, session_id) == "Short"
    first, second = (str(request.messages) for request in model.requests)
    assert len(second) < len(first) * 0.6 < 6000 * 4 * 0.6
    assert ("left out" in first, "Line 0." in first, "Line 199." in second) == (True, False, True)
    model.answer_with(lambda _: too_long)
    assert (await refused(answer(owner, session_id))).extensions["reason"] == "CONTEXT_TOO_LONG"


async def test_an_unfinished_answer_ends_in_an_error_and_is_counted(server, owner, model):
    async def counted(calls):
        return await server.sql("SELECT count(*) FROM usage") == [(calls,)]

    async def shut_down(_):
        server.app.ctx.follower.close()

    session_id = await owner.import_session("A", "B")
    model.script(["So", Cut()])
    assert (await refused(answer(owner, session_id))).code == "UNAVAILABLE"
    model.script(["So", Gate()])
    async with aside(owner, session_id) as stream:
        await stream.next()
    await eventually(lambda: counted(2))
    endings = ((owner.delete_session, "NOT_FOUND"), (shut_down, "SHUTTING_DOWN"))
    for calls, (end, code) in enumerate(endings, 3):
        session_id = await owner.import_session("A", "B")
        model.script(["So", Gate()])
        async with aside(owner, session_id) as stream:
            await stream.next()
            await end(session_id)
            assert (await refused(stream.rest())).code == code
        await eventually(lambda calls=calls: counted(calls))
    await model.wait_for_aborts(3)


async def test_a_refusal_comes_before_any_call(owner, model):
    team = await gather_team(owner)
    session_id = team.session_id
    for client, input, code in (
        (team.asker, {}, "FORBIDDEN"),
        (await owner.guest(), {}, "NOT_FOUND"),
        (owner, {"question": " "}, "VALIDATION_FAILED"),
        (owner, {"question": "x" * 100_001}, "LIMIT_EXCEEDED"),
        (owner, {"earlier": [EARLIER] * 21}, "LIMIT_EXCEEDED"),
    ):
        assert (await refused(answer(client, session_id, **input))).code == code
    variables = f'{{"input": {{"sessionId": "{session_id}", "question": "Q"}}}}'
    async with owner.http.get(
        owner.endpoint,
        params={"query": ASIDE, "variables": variables},
        headers=owner.headers | {"accept": "text/event-stream"},
    ) as response:
        assert "BAD_REQUEST" in await response.text()
    assert model.requests == []
    await set_budget(owner, 1)
    await answer(owner, session_id, earlier=[EARLIER] * 20)
    assert (await refused(answer(owner, session_id))).code == "BUDGET_EXHAUSTED"


async def test_it_ends_with_its_token(owner, model, monkeypatch):
    guest = await owner.guest()
    session_id = await guest.import_session("A", "B")
    monkeypatch.setattr("subscriptions.hub.now", lambda: now() + timedelta(days=2))
    model.script([Gate()])
    assert (await refused(answer(guest, session_id))).code == "TOKEN_EXPIRED"


async def test_files_count_towards_what_fits(start, model):
    owner, narrow = (await start(models=SMALL)).owner, Narrow(model, bytes_a_token=3)
    session_id = await owner.create_session(mode="DISCUSSION")
    for name in ("old.txt", "newer.txt", "newest.txt"):
        file = await upload(owner, name, "word " * 5000)
        await owner.send("", sessionId=session_id, fileIds=[file["id"]])
    assert await answer(owner, session_id, "Why? " * 2000) == "Noted."
    assert (narrow.refused, "newest.txt" in sent(narrow.asked[0])) == ([], True)
