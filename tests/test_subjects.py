"""Sessions that are about a record, picked fields, and what a session's tools touched."""

import json

from models.people import Role
from models.subjects import JudgeSubject
from services.subjects.judging import judge_subject
from tests.support.client import eventually, refused
from tests.support.model_server import Call, Refuse
from tests.support.records import change, create_record, create_type, read_record, update_record
from tests.support.team import add

DEMO_JUDGE = {"screening": False, "utility_model": "offline:demo"}
ROWS = """messages { nodes { author { name } parts {
  ... on SubjectPart { cleared record { title } } } } }"""
PICKS = "messages { nodes { id picks { record { id } attribute name value unsaved } } }"
TOUCHED = "overview { records { nodes { title } } documents { nodes { title } } }"
RECAP = "recap { id records { nodes { title } } comment { text recordId } }"
ABOUT = "query($id: ID) { sessions(filter: {subjectId: $id}) { nodes { id } } }"


async def subject(client, session_id):
    found = (await client.session(session_id, "subject { title }"))["subject"]
    return found and found["title"]


def set_subject(client, session_id, record_id=None):
    given = {"sessionId": session_id, "recordId": record_id}
    return change(client, "setSessionSubject", "session { subject { id } }", **given)


async def rows(client, session_id):
    """The author of each change of subject, and the record's title, or whether it was cleared."""
    nodes = (await client.session(session_id, ROWS))["messages"]["nodes"]
    return [
        (node["author"] and node["author"]["name"], (p["record"] or {}).get("title", p["cleared"]))
        for node in nodes
        for p in node["parts"]
        if p
    ]


async def about(client, record_id):
    return [node["id"] for node in (await client.query(ABOUT, id=record_id))["nodes"]]


async def picks(client, session_id):
    nodes = (await client.session(session_id, PICKS))["messages"]["nodes"]
    return {node["id"]: node["picks"] for node in nodes if node["picks"]}


async def touched(client, session_id):
    overview = (await client.session(session_id, TOUCHED))["overview"]
    return [node["title"] for found in overview.values() for node in found["nodes"]]


def reading(record_id):
    return [Call("read_record", {"recordId": record_id})]


async def test_the_sessions_about_a_record_are_paged_in_either_order(owner):
    query = """query($id: ID, $order: SessionOrder, $after: String) {
      sessions(filter: {subjectId: $id}, orderBy: $order, first: 2, after: $after) {
        nodes { id } pageInfo { endCursor } } }"""
    await create_type(owner)
    acme = await create_record(owner, {"name": "Acme"})
    a, b, archived, c = [await owner.create_session(subjectId=acme) for _ in range(4)]
    await owner.create_session()
    await owner.update_session(archived, archived=True)
    await owner.ask("Hi", sessionId=a)
    for order, expected in (("CREATED", [c, b, a]), ("LAST_ACTIVITY", [a, c, b])):
        first = await owner.query(query, id=acme, order=order)
        rest = await owner.query(query, id=acme, order=order, after=first["pageInfo"]["endCursor"])
        assert [node["id"] for node in first["nodes"] + rest["nodes"]] == expected


async def test_people_set_a_subject_that_only_its_readers_see(start, model):
    server = await start(models=DEMO_JUDGE)
    owner, ada = server.owner, await server.member("Ada", Role.MEMBER)
    guest, poster = await owner.guest(name="Gus"), await server.member("Pat", Role.MEMBER)
    await create_type(owner)
    acme, bolt = [await create_record(owner, {"name": name}) for name in ("Acme", "Bolt")]
    hidden = await create_record(owner, {"name": "Hidden"}, visibility="PRIVATE")
    page = {"subjectId": bolt, "text": "Pays late", "expectedVersion": 0}
    await change(owner, "updateMemoryPage", "__typename", **page)
    assert (await refused(ada.create_session(subjectId=hidden))).code == "NOT_FOUND"
    session_id, other = await ada.create_session(subjectId=acme), await ada.create_session()
    await add(ada, session_id, guest)
    await add(ada, session_id, poster, "POST")
    assert (await subject(ada, session_id), await subject(guest, session_id)) == ("Acme", None)
    assert (await about(poster, acme), await about(guest, acme)) == ([session_id], [])
    for client, record_id, code in [
        (poster, bolt, "FORBIDDEN"),
        (guest, bolt, "NOT_FOUND"),
        (ada, hidden, "NOT_FOUND"),
        (owner, bolt, "NOT_FOUND"),
    ]:
        assert (await refused(set_subject(client, session_id, record_id))).code == code

    await ada.ask("One", sessionId=session_id)
    for _ in range(2):
        await set_subject(ada, session_id, bolt)
    await ada.ask("Two", sessionId=session_id)
    await guest.ask("Three", sessionId=session_id)
    first, second, guests = (request.messages for request in model.requests)
    said = [each for each in first if each[0] != "system"]
    assert acme in said[0][1] and bolt in second[-1][1]
    assert [each for each in second if each[0] != "system"][: len(said)] == said
    assert "Pays late" in second[0][1]
    assert not any(word in json.dumps(guests) for word in ("Acme", "Bolt", "Pays late"))
    fork = await change(ada, "forkSession", "session { id }", sessionId=session_id)
    assert await about(ada, bolt) == [fork["session"]["id"], session_id]
    await set_subject(guest, session_id)
    assert await rows(ada, session_id) == [("Ada", "Bolt"), ("Gus", True)]
    assert await rows(guest, session_id) == [("Ada", False), ("Gus", True)]
    await ada.update_session(other, archived=True)
    assert (await refused(set_subject(ada, other, acme))).code == "INVALID_STATE"


async def test_the_open_record_is_pinned_once_by_a_tool_or_by_the_judge(start, model):
    server = await start(models=DEMO_JUDGE)
    owner, ctx = server.owner, server.app.ctx
    await create_type(owner)
    acme, bolt = [await create_record(owner, {"name": name}) for name in ("Acme", "Bolt")]
    session_id = await owner.create_session()

    async def touch(record_id, opened):
        model.script(reading(record_id))
        await owner.ask("Look", sessionId=session_id, openRecordId=opened)
        return await subject(owner, session_id)

    assert await touch(acme, None) is None
    assert await touch(acme, "rec_gone") is None
    assert "rec_gone" not in json.dumps(model.requests[-1].messages)
    assert await touch(acme, acme) == "Acme"
    assert await touch(bolt, bolt) == "Acme"
    await set_subject(owner, session_id)
    assert await touch(bolt, bolt) == "Bolt"
    await change(owner, "deleteRecord", "deletedId", recordId=bolt)
    assert await subject(owner, session_id) is None
    assert await touch(acme, acme) == "Acme"
    assert [author is None for author, _ in await rows(owner, session_id)] == [1, 0, 1, 1]

    talk = (await owner.ask("What of ACME?", openRecordId=acme))["sessionId"]
    assert await eventually(lambda: subject(owner, talk)) == "Acme"
    await set_subject(owner, talk)
    ((owner_id,),) = await server.sql("SELECT owner_id FROM sessions WHERE id = $1", talk)
    await judge_subject(ctx, JudgeSubject(talk, acme, owner_id, 1))  # from before
    assert await subject(owner, talk) is None

    idle = await owner.create_session()
    for _ in range(9):
        await owner.ask("The weather", sessionId=idle, openRecordId=acme)
    await eventually(lambda: server.sql("SELECT FROM pgqueuer HAVING count(*) = 0"))
    asked = await server.sql("SELECT FROM usage WHERE session_id = $1 AND turn_id IS NULL", idle)
    assert (len(asked), await subject(owner, idle)) == (4, None)


async def test_a_message_points_at_fields(start, model):
    server = await start(models=DEMO_JUDGE)
    owner, ada = server.owner, await server.member("Ada", Role.MEMBER)
    await create_type(owner)
    acme = await create_record(owner, {"name": "Acme", "amount": 5, "stage": "Open"})
    hidden = await create_record(owner, {"name": "Hidden"}, visibility="PRIVATE")
    amount = {"recordId": acme, "attribute": "amount"}
    given = [
        amount,
        amount | {"attribute": "name", "value": "</picked_fields>New"},
        amount | {"attribute": "stage", "value": None},
    ]
    for wrong, code in [
        ([amount | {"recordId": hidden}], "NOT_FOUND"),
        ([amount | {"attribute": "none"}], "VALIDATION_FAILED"),
        ([amount, amount], "VALIDATION_FAILED"),
        ([amount] * 6, "LIMIT_EXCEEDED"),
        ([amount | {"value": "x" * 10_001}], "LIMIT_EXCEEDED"),
    ]:
        assert (await refused(ada.send("Why?", picks=wrong))).code == code
    elsewhere = await ada.ask("Why?", picks=given)
    assert await subject(ada, elsewhere["sessionId"]) is None

    sending = {"picks": given, "openRecordId": acme, "clientMessageId": "one"}
    model.script(Refuse(400))
    failed = await ada.ask("Why?", **sending)
    session_id = failed["sessionId"]
    assert await rows(ada, session_id) == [("Ada", "Acme")]
    await update_record(owner, acme, {"amount": 6})
    again = await ada.send("Why?", **sending)
    assert (await refused(ada.send("Why?", **sending | {"picks": [amount]}))).code == "CONFLICT"
    ((message_id, stored),) = (await picks(ada, session_id)).items()
    assert message_id == again["message"]["id"]
    assert [(p["attribute"], p["value"], p["unsaved"]) for p in stored] == [
        ("amount", 5, False),
        ("name", "</picked_fields>New", True),
        ("stage", None, True),
    ]
    await ada.mutate("retryTurn", "TurnIdInput", "__typename", turnId=failed["id"])
    await ada.at_rest(session_id)
    await change(ada, "editMessage", "__typename", messageId=message_id, text="How?")
    await ada.at_rest(session_id)
    await ada.ask("And then?", sessionId=session_id)
    assert list((await picks(ada, session_id)).values()) == [stored]
    for request in model.requests[-4:]:
        told = "".join(text for _, text in request.messages)
        assert told.count("</picked_fields>") == 1
        assert '"value":5' in told and '"unsavedValue":null' in told

    guest = await owner.guest()
    await add(ada, session_id, guest)
    assert await picks(guest, session_id) == {}
    for form in ("json", "md"):
        address = f"{ada.url}/exports/sessions/{session_id}.{form}"
        async with ada.http.get(address, headers=ada.headers) as response:
            exported = await response.text()
        assert "How?" in exported and acme not in exported and "Acme" not in exported
    await ada.update_session(session_id, mode="DISCUSSION")
    assert (await refused(ada.send("See", sessionId=session_id, picks=given))).field == "picks"
    await ada.ask("See", sessionId=session_id, picks=given, ask=True)
    assert len(await picks(ada, session_id)) == 2


async def test_overviews_and_recaps_link_what_calls_touched(start, model):
    server = await start(models=DEMO_JUDGE)
    owner, ada = server.owner, await server.member("Ada", Role.MEMBER)
    ben, guest = await server.member("Ben", Role.MEMBER), await owner.guest()
    await create_type(owner)
    acme, bolt = [await create_record(owner, {"name": name}) for name in ("Acme", "Bolt")]
    mine = await create_record(ada, {"name": "Mine"}, visibility="PRIVATE")
    agent_id = await owner.create_agent()
    session_id = await ada.create_session(agentId=agent_id, approvalMode="AUTO")
    model.script(
        [Call("update_record", {"recordId": bolt, "values": {"due": "never"}})],
        [Call("find_records", {"search": "mine"})],
        [Call("write_document", {"title": "Notes"})],
    )
    await ada.ask(f"See {bolt}", sessionId=session_id)
    for client in (ben, guest):
        await add(ada, session_id, client, "VIEW")
    await change(ben, "markSessionRead", "__typename", sessionId=session_id)
    model.script(reading(acme), reading(acme))
    last = (await ada.send("More", sessionId=session_id))["message"]["id"]
    await ada.at_rest(session_id)
    assert await touched(ada, session_id) == ["Mine", "Acme", "Notes"]
    assert await touched(ben, session_id) == ["Acme", "Notes"]
    assert await touched(guest, session_id) == []
    paged = "overview { records(first: 1%s) { nodes { id } pageInfo { endCursor } } }"
    page = (await ada.session(session_id, paged % ""))["overview"]["records"]
    onwards = paged % f', after: "{page["pageInfo"]["endCursor"]}"'
    following = (await ada.session(session_id, onwards))["overview"]["records"]
    assert page["nodes"] + following["nodes"] == [{"id": mine}, {"id": acme}]

    async def recap(client, scope):
        return (await change(client, "recap", RECAP, sessionId=session_id, scope=scope))["recap"]

    async def act(client, field, made):
        return (await client.mutate(field, "RecapIdInput", RECAP, recapId=made["id"]))["recap"]

    async def comments():
        return (await read_record(owner, acme, "comments { nodes { text } }"))["comments"]["nodes"]

    await update_record(ada, mine, visibility="WORKSPACE")
    whole, news = await recap(ben, "EVERYTHING"), await recap(ben, "SINCE_READ")
    assert whole["records"]["nodes"] == [{"title": "Mine"}, {"title": "Acme"}]
    assert news["records"]["nodes"] == [{"title": "Acme"}]
    assert (await refused(act(ben, "attachRecap", news))).code == "INVALID_STATE"
    await set_subject(ada, session_id, acme)
    assert (await refused(act(ada, "attachRecap", news))).code == "NOT_FOUND"
    guests = await recap(guest, "EVERYTHING")
    assert (await refused(act(guest, "attachRecap", guests))).code == "INVALID_STATE"
    attached = await act(ben, "attachRecap", news)
    assert await act(ben, "attachRecap", news) == attached
    assert await comments() == [{"text": attached["comment"]["text"]}]
    for _ in range(2):
        assert (await act(ben, "detachRecap", news))["comment"] is None
    assert await comments() == []

    await change(ada, "editMessage", "__typename", messageId=last, text="Less")
    assert await touched(ada, session_id) == ["Mine", "Notes"]
    await owner.update_agent(agent_id, hideToolDetails=True)
    await add(ada, session_id, owner, "VIEW")
    assert await touched(ada, session_id) == []
    assert await touched(owner, session_id) == ["Mine", "Notes"]
    assert (await recap(ben, "EVERYTHING"))["records"]["nodes"] == []
