import base64
import json

import pytest

from tests.support.client import eventually, refused
from tests.support.model_server import DEFAULT_ANSWER, Gate, Refuse

LIST = """query($filter: SessionFilter, $order: SessionOrder, $first: Int, $after: String) {
  sessions(filter: $filter, orderBy: $order, first: $first, after: $after) {
    nodes { id } edges { cursor node { id } }
    pageInfo { hasNextPage hasPreviousPage startCursor endCursor } } }"""
DETAILS = "title purpose model metadata context { key value }"
FULL = {
    "title": "Trip",
    "purpose": "Plan it",
    "model": "openai:other",
    "metadata": {"ticket": 7},
    "context": [{"key": "page", "value": "/trips"}],
}


async def listed(client, order=None, **filter):
    return ids_of(await client.query(LIST, filter=filter, order=order))


def ids_of(page):
    return [node["id"] for node in page["nodes"]]


def dated(instant):
    return [{"role": "USER", "text": "Hi", "createdAt": instant}]


def cursor_of(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode()


async def test_a_new_session_is_empty_and_idle(owner):
    selection = """title phase archived preview seq agent { id } lastTurn { id }
      queuedMessages { id } usage { inputTokens costUsd }"""
    assert await owner.session(await owner.create_session(), selection) == {
        "title": None,
        "phase": "IDLE",
        "archived": False,
        "preview": None,
        "seq": 0,
        "agent": None,
        "lastTurn": None,
        "queuedMessages": [],
        "usage": {"inputTokens": 0, "costUsd": 0},
    }


async def test_an_omitted_detail_stays_and_null_clears_one(owner):
    session_id = await owner.create_session(**FULL)
    assert await owner.session(session_id, DETAILS) == FULL
    assert await owner.update_session(session_id, DETAILS, title=" Tour ") == FULL | {
        "title": "Tour"
    }
    nulls = dict.fromkeys(FULL)
    assert await owner.update_session(session_id, DETAILS, **nulls) == nulls | {"context": []}


async def test_bad_details_are_refused_and_change_nothing(owner):
    session_id = await owner.create_session(**FULL)
    for field, value, code in [
        ("title", "x" * 501, "VALIDATION_FAILED"),
        ("purpose", "x" * 2001, "VALIDATION_FAILED"),
        ("model", "nobody:nothing", "VALIDATION_FAILED"),
        ("context", [{"key": "a\n", "value": ""}], "VALIDATION_FAILED"),
        ("metadata", {"text": "é" * 8192}, "LIMIT_EXCEEDED"),
        ("metadata", json.loads("[" * 65 + "]" * 65), "LIMIT_EXCEEDED"),
    ]:
        for error in (
            await refused(owner.create_session(**{field: value})),
            await refused(owner.import_session("Hi", **{field: value})),
            await refused(owner.update_session(session_id, archived=True, **{field: value})),
        ):
            assert (error.code, error.field) == (code, field)
    assert await listed(owner) == [session_id]
    assert await owner.session(session_id, DETAILS) == FULL


async def test_metadata_is_any_json(owner):
    session_id = await owner.create_session()
    for value in (
        {"a": [1, 2.5, None, {"é": "😀"}]},
        [],
        1,
        True,
        "",
        {"big": 2**63},
        "x" * 16_382,
    ):
        await owner.update_session(session_id, metadata=value)
        assert repr((await owner.session(session_id, "metadata"))["metadata"]) == repr(value)
        assert await listed(owner, metadata=value) == [session_id]
    await owner.update_session(session_id, metadata={"a\x00": "\ud83d"})
    assert await owner.session(session_id, "metadata") == {"metadata": {"a\ufffd": "\ufffd"}}


async def test_an_untitled_session_takes_its_opening_message(owner):
    session_id = (await owner.ask("\n One\n\ttwo " + "😀" * 100))["sessionId"]
    await owner.ask("Later", sessionId=session_id)
    assert await owner.session(session_id, "title") == {"title": "One two " + "😀" * 72}
    titled = await owner.create_session(title="Mine")
    await owner.ask("Hi", sessionId=titled)
    assert await owner.session(titled, "title") == {"title": "Mine"}


async def test_only_a_real_change_is_an_event(owner):
    session_id = await owner.create_session(title="One")
    async with owner.follow(session_id, 0) as stream:
        await owner.update_session(session_id, title="One", archived=False)
        await owner.update_session(session_id, title="Two")
        changed = await stream.until("SessionChanged")
    assert (changed["seq"], changed["session"]["title"]) == (1, "Two")


async def test_an_archived_session_is_read_only_until_restored(owner):
    session_id = (await owner.ask("Hi"))["sessionId"]
    assert (await owner.update_session(session_id, archived=True))["archived"]
    for error in (
        await refused(owner.send("Again", sessionId=session_id)),
        await refused(owner.update_session(session_id, title="Other")),
    ):
        assert error.code == "INVALID_STATE"
    assert await owner.transcript(session_id) == ["Hi", DEFAULT_ANSWER]
    restored = await owner.update_session(session_id, "archived title", archived=False, title="New")
    assert restored == {"archived": False, "title": "New"}
    assert (await owner.ask("Again", sessionId=session_id))["outcome"] == "COMPLETED"


async def test_deleting_stops_the_turn_and_purges_all_but_usage(server, owner, model):
    kept = await owner.import_session("Keep", "this")
    session_id = (await owner.ask("Hi"))["sessionId"]
    model.script(["One ", Gate()])
    message = (await owner.send("Second", sessionId=session_id))["message"]
    await owner.send("Queued", sessionId=session_id)
    async with owner.follow(session_id) as stream:
        await stream.until_draft("One ")
        assert await owner.delete_session(session_id) == {"deletedId": session_id}
        assert await owner.session(session_id) is None
        assert (
            await owner.query("query($id: ID!) { node(id: $id) { id } }", id=message["id"]) is None
        )
        assert await listed(owner, includeArchived=True) == [kept]
        assert (await refused(owner.delete_session(session_id))).code == "NOT_FOUND"
        assert (await refused(stream.rest())).code == "NOT_FOUND"
    await model.wait_for_aborts(1)

    async def purged():
        return not await server.sql("SELECT 1 FROM sessions WHERE id = $1", session_id)

    await eventually(purged)
    tables = await server.sql(
        "SELECT table_name FROM information_schema.columns WHERE column_name = 'session_id'"
    )
    left = {
        table: len(rows)
        for (table,) in tables
        if (rows := await server.sql(f"SELECT 1 FROM {table} WHERE session_id = $1", session_id))
    }
    assert (left, len(model.requests)) == ({"usage": 2, "tombstones": 1}, 2)
    assert await owner.transcript(kept) == ["Keep", "this"]


async def test_an_import_runs_no_turn_and_can_be_continued(owner, model):
    session_id = await owner.import_session(
        messages=[
            {"role": "SYSTEM", "text": "Moved", "createdAt": "2020-01-01T01:00:00+01:00"},
            {"role": "USER", "text": "Question"},
            {"role": "ASSISTANT", "text": "Answer", "createdAt": "2020-01-02T00:00:00Z"},
        ]
    )
    session = await owner.session(
        session_id,
        """title preview lastActivityAt lastTurn { id }
        messages { nodes { position role createdAt author { name } turn { id } } }""",
    )
    nodes = session.pop("messages")["nodes"]
    assert session == {
        "title": "Question",
        "preview": "Answer",
        "lastActivityAt": "2020-01-02T00:00:00+00:00",
        "lastTurn": None,
    }
    assert nodes[0]["createdAt"] == "2020-01-01T00:00:00+00:00"
    assert [(n["position"], n["role"], n["author"], n["turn"]) for n in nodes] == [
        (0, "SYSTEM", None, None),
        (1, "USER", {"name": "Owner"}, None),
        (2, "ASSISTANT", None, None),
    ]
    assert model.requests == []
    await owner.ask("More", sessionId=session_id)
    assert await owner.transcript(session_id) == [
        "Moved",
        "Question",
        "Answer",
        "More",
        DEFAULT_ANSWER,
    ]
    assert ("assistant", "Answer") in model.requests[0].messages


async def test_an_import_holds_ten_thousand_messages_and_is_all_or_nothing(owner):
    texts = [f"Number {n}" for n in range(10_000)]
    too_many = await refused(owner.import_session(*texts, "One more"))
    blank = await refused(owner.import_session("Fine", " "))
    no_offset = await refused(owner.import_session(messages=dated("2020-01-01T00:00:00")))
    assert [(error.code, error.field) for error in (too_many, blank, no_offset)] == [
        ("LIMIT_EXCEEDED", "messages"),
        ("VALIDATION_FAILED", "messages.1.text"),
        ("VALIDATION_FAILED", "messages.0.createdAt"),
    ]
    assert await listed(owner) == []
    assert await owner.transcript(await owner.import_session(*texts)) == texts[-100:]
    assert await owner.transcript(await owner.import_session()) == []


async def test_only_a_message_reorders_the_list(owner):
    a, b, c = [await owner.create_session() for _ in range(3)]
    await owner.ask("Hi", sessionId=a)
    await owner.update_session(b, title="Renamed", metadata={"a": 1})
    await owner.update_session(b, archived=True)
    await owner.update_session(b, archived=False)
    old = await owner.import_session(messages=dated("2020-01-01T00:00:00Z"))
    assert await listed(owner) == [old, c, b, a]
    assert await listed(owner, "LAST_ACTIVITY") == [a, c, b, old]
    future = await owner.import_session(messages=dated("2999-01-01T00:00:00Z"))
    await owner.ask("Hi", sessionId=b)
    assert await listed(owner, "LAST_ACTIVITY") == [b, future, a, c, old]


async def test_each_filter_narrows_the_list(owner, model):
    agent_id = await owner.create_agent("Élan")
    model.script("Fine", Refuse(400), Gate())
    done = (await owner.ask("100% sûre", agentId=agent_id))["sessionId"]
    failed = (await owner.ask("snake_case"))["sessionId"]
    running = (await owner.send("Slow", agentId=agent_id))["session"]["id"]
    tagged = await owner.create_session(metadata={"team": {"id": 1, "tags": ["a", "b"]}})
    archived = await owner.create_session(title="Slow too")
    await owner.update_session(archived, archived=True)
    live = [tagged, running, failed, done]
    for filter, expected in [
        ({}, live),
        ({"phase": None, "search": " ", "metadata": None, "includeArchived": None}, live),
        ({"phase": "RUNNING"}, [running]),
        ({"phase": "IDLE"}, [tagged, failed, done]),
        ({"phase": "PARKED"}, []),
        ({"outcome": "COMPLETED"}, [done]),
        ({"outcome": "FAILED"}, [failed]),
        ({"agentId": agent_id}, [running, done]),
        ({"agentId": agent_id, "phase": "IDLE"}, [done]),
        ({"agentId": "agt_unknown"}, []),
        ({"search": "SÛRE"}, [done]),
        ({"search": "éla"}, [running, done]),
        ({"search": "%"}, [done]),
        ({"search": "_"}, [failed]),
        ({"search": "Owner"}, []),
        ({"search": "\x00"}, []),
        ({"metadata": {"team": {"tags": ["b"]}}}, [tagged]),
        ({"metadata": {"team": {"id": "1"}}}, []),
        ({"includeArchived": True}, [archived, *live]),
        ({"archived": True}, [archived]),
        ({"archived": False, "includeArchived": True}, live),
        ({"search": "slow", "includeArchived": True}, [archived, running]),
    ]:
        assert await listed(owner, **filter) == expected, filter
    await owner.stop(running)
    assert await listed(owner, outcome="CANCELLED") == [running]


@pytest.mark.parametrize("order", ["CREATED", "LAST_ACTIVITY"])
async def test_cursors_outlast_ties_new_sessions_and_deletions(owner, order):
    instants = ["0001-01-01T00:00:00Z"] * 3 + ["2020-01-01T00:00:00.000001Z"] * 4
    ids = [await owner.import_session(messages=dated(instant)) for instant in instants]
    pages, after = [], None
    for _ in range(4):
        page = await owner.query(LIST, order=order, first=2, after=after)
        pages.append(page)
        after = page["pageInfo"]["endCursor"]
        assert [edge["node"] for edge in page["edges"]] == page["nodes"]
        assert after == page["edges"][-1]["cursor"]
        await owner.create_session()
        await owner.delete_session(ids_of(page)[-1])
    assert [each for page in pages for each in ids_of(page)] == ids[::-1]
    assert [page["pageInfo"]["hasNextPage"] for page in pages] == [True, True, True, False]
    assert [page["pageInfo"]["hasPreviousPage"] for page in pages] == [False, True, True, True]
    beyond = await owner.query(LIST, order=order, after=after)
    assert (beyond["nodes"], beyond["pageInfo"]["endCursor"]) == ([], None)


async def test_bad_cursors_and_page_sizes_are_refused(owner):
    await owner.create_agent()
    session_id = await owner.create_session()
    agents = await owner.query("{ agents { pageInfo { endCursor } } }")
    never = ["", "nonsense", "é", "\x00", agents["pageInfo"]["endCursor"], cursor_of("ses_\x00")]
    never += [
        cursor_of([instant, session_id])
        for instant in (
            "2020-01-01T00:00:00",
            "0001-01-01T00:00:00+23:00",
            "9999-12-31T23:59:59-23:00",
        )
    ]
    for order, other in (("CREATED", "LAST_ACTIVITY"), ("LAST_ACTIVITY", "CREATED")):
        of_other_order = (await owner.query(LIST, order=other))["pageInfo"]["endCursor"]
        for cursor in [*never, of_other_order]:
            error = await refused(owner.query(LIST, order=order, after=cursor))
            assert (error.code, error.field) == ("VALIDATION_FAILED", "after"), cursor
    for size, code in (
        (0, "VALIDATION_FAILED"),
        (-1, "VALIDATION_FAILED"),
        (101, "LIMIT_EXCEEDED"),
    ):
        error = await refused(owner.query(LIST, first=size))
        assert (error.code, error.field) == (code, "first")
    assert ids_of(await owner.query(LIST, first=100)) == [session_id]


async def test_archiving_again_is_no_way_to_change_an_archived_session(owner):
    session_id = await owner.create_session(title="Old")
    await owner.update_session(session_id, archived=True)
    error = await refused(owner.update_session(session_id, archived=True, title="New"))
    assert error.code == "INVALID_STATE"


async def test_a_variable_left_out_of_a_json_literal_is_absent_or_null(owner):
    document = """mutation($x: Int) {
      createSession(input: {metadata: {a: $x, b: [$x]}}) { session { metadata } } }"""
    assert (await owner.query(document))["session"]["metadata"] == {"b": [None]}
