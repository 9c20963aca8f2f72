"""The audit permission, its log, and sessions without their content."""

import re
from pathlib import Path

from models.people import Role
from tests.support.client import refused
from tests.support.identity import backend_of
from tests.support.oversight import holder_of, owner_elsewhere
from tests.support.team import id_of

PAGE = (Path(__file__).parents[1] / "docs/audit.md").read_text()
FIND, READ, READS = re.findall(r"```graphql\n(.*?)```", PAGE, re.DOTALL)
TRANSCRIPT = """query($id: ID!, $last: Int, $before: String) {
  auditTranscript(sessionId: $id, last: $last, before: $before) {
    nodes { id text turn { id } } pageInfo { hasPreviousPage startCursor } } }"""
LOG = """query($filter: AuditFilter, $first: Int, $after: String) {
  auditLog(filter: $filter, first: $first, after: $after) {
    nodes { id targetId detail actor { id } } pageInfo { hasNextPage endCursor } } }"""
SUMMARIES = """query($member: ID, $agent: ID, $after: String) {
  sessionSummaries(memberId: $member, agentId: $agent, first: 2, after: $after) {
    nodes { sessionId kind owner { id } agent { id } routine { id } messageCount }
    pageInfo { hasNextPage endCursor } } }"""
NODE = "query($id: ID!) { node(id: $id) { id } }"


async def everything(client, document, **variables):
    nodes, page = [], {"hasNextPage": True, "endCursor": None}
    while page["hasNextPage"]:
        found = await client.query(document, after=page["endCursor"], **variables)
        nodes, page = nodes + found["nodes"], found["pageInfo"]
    return nodes


async def test_each_page_read_is_logged_and_nothing_else_opens(server, owner):
    guest, auditor = await owner.guest(), await holder_of(server, "audit", "chat")
    session_id = await guest.import_session("One", "Two")
    await guest.ask("Three", sessionId=session_id)
    newest = await auditor.query(TRANSCRIPT, id=session_id, last=3)
    cursor = newest["pageInfo"]["startCursor"]
    oldest = await auditor.query(TRANSCRIPT, id=session_id, last=3, before=cursor)
    messages = oldest["nodes"] + newest["nodes"]
    assert [message["text"] for message in messages] == await guest.transcript(session_id)
    assert [page["pageInfo"]["hasPreviousPage"] for page in (newest, oldest)] == [True, False]
    entries = (await auditor.query(READS, sessionId=session_id))["nodes"]
    assert [entry["detail"] for entry in entries] == [{"positions": "0-0"}, {"positions": "1-3"}]

    assert [message["turn"] for message in messages] == [None] * 4
    assert await auditor.session(session_id) is None
    for hidden in (session_id, messages[-1]["id"]):
        assert await auditor.query(NODE, id=hidden) is None
    async with auditor.follow(session_id) as stream:
        assert (await refused(stream.next())).code == "NOT_FOUND"
    assert (await refused(auditor.send("Hi", sessionId=session_id))).code == "NOT_FOUND"
    assert (await refused(auditor.query(FIND))).code == "FORBIDDEN"

    await server.sql("ALTER TABLE audit_log ADD CHECK (false) NOT VALID")
    unlogged = await auditor.raw(READ, sessionId=session_id)
    assert unlogged["data"] == {"auditTranscript": None}
    assert unlogged["errors"][0]["extensions"]["code"] == "INTERNAL"


async def test_the_log_is_filtered_paged_and_closed_to_others(server, owner):
    first, second = [await holder_of(server, "audit") for _ in range(2)]
    one, two, deleted = [await owner.create_session() for _ in range(3)]
    await owner.delete_session(deleted)
    other = await owner_elsewhere(server)
    for missing in (deleted, await other.import_session("Theirs"), "ses_unknown"):
        assert await first.query(READ, sessionId=missing) is None
    for auditor, session_id in ((first, one), (second, one), (first, two)):
        assert (await auditor.query(READ, sessionId=session_id))["nodes"] == []

    async def targets(**wanted):
        entries = await everything(first, LOG, first=2, filter=wanted)
        return [entry["targetId"] for entry in entries]

    assert await targets(action="transcript.read") == [two, one, one]
    assert await targets(actorId=await id_of(first)) == [two, one]
    assert await targets(actorId=await id_of(second), targetId=one, action=None) == [one]
    assert await targets(action="transcript") == []
    assert (await refused(first.query(LOG, after="x"))).field == "after"
    assert (await refused(first.query(LOG, first=101))).code == "LIMIT_EXCEEDED"
    entry = (await first.query(LOG))["nodes"][0]
    assert entry["actor"] == {"id": await id_of(first)}
    assert await second.query(NODE, id=entry["id"]) == {"id": entry["id"]}

    for client in (owner, await owner.guest(), await backend_of(owner), other):
        for request in (client.query(LOG), client.query(READ, sessionId=one)):
            assert (await refused(request)).code == "FORBIDDEN"
        assert await client.query(NODE, id=entry["id"]) is None
    outsider = await owner_elsewhere(server, "audit")
    assert (await outsider.query(LOG))["nodes"] == []
    assert await outsider.query(NODE, id=entry["id"]) is None


async def test_summaries_list_everyones_sessions(server, owner):
    member, guest = await server.member("Member", Role.MEMBER), await owner.guest()
    agent_id, routine_id = await member.create_agent(), await owner.create_routine()
    chats = [await guest.import_session("One", "Two", agentId=agent_id) for _ in range(3)]
    run = (await owner.run(await owner.run_routine(routine_id)))["session"]["id"]
    own = [await owner.create_session(agentId=agent_id), await owner.create_session()]
    await owner.delete_session(await owner.create_session())
    other = await owner_elsewhere(server)
    theirs = await other.create_session()

    async def listed(client=owner, **wanted):
        return [each["sessionId"] for each in await everything(client, SUMMARIES, **wanted)][::-1]

    guest_id, owner_id = await id_of(guest), await id_of(owner)
    assert await listed() == await listed(await backend_of(owner)) == [*chats, run, *own]
    assert await listed(member=guest_id) == chats
    assert await listed(member=owner_id) == [run, *own]
    assert await listed(agent=agent_id) == [*chats, own[0]]
    assert await listed(agent=agent_id, member=owner_id) == [own[0]]
    assert await listed(other) == [theirs]
    assert await listed(other, member=guest_id) == await listed(other, agent=agent_id) == []
    (of_run,) = await everything(owner, SUMMARIES, agent=routine_id)
    assert of_run == of_run | {"kind": "RUN", "agent": None, "routine": {"id": routine_id}}
    summary = (await owner.query(SUMMARIES, member=guest_id))["nodes"][0]
    expected = {"owner": {"id": guest_id}, "agent": {"id": agent_id}, "messageCount": 2}
    assert summary == summary | expected
    for client in (member, guest):
        assert (await refused(client.query(FIND))).code == "FORBIDDEN"

    await server.sql("UPDATE definitions SET visibility = 'PRIVATE' WHERE id = $1", agent_id)
    assert await listed(agent=agent_id) == []
    found = await owner.query(FIND, memberId=guest_id)
    assert [each["agent"] for each in found["nodes"]] == [None] * 3
