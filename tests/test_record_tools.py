"""What agents do with records."""

from models.people import Role
from models.tools import ToolCall
from services.records.tools import record_ids_of
from tests.support.client import eventually
from tests.support.model_server import Call
from tests.support.records import create_record, create_type, read_record, titles
from tests.support.routines import fire, set_schedule

READS = {"describe_record_types", "find_records", "read_record"}
WRITES = {"create_record", "update_record", "delete_record", "comment_on_record"}
GROUPS = {"save_records", "delete_records", "read_activity"}


def offered(model):
    return set(model.requests[-1].tools) & (READS | WRITES | GROUPS)


async def test_an_agent_works_with_its_persons_rights(server, owner, model):
    agent_id = await owner.create_agent("Clerk")
    ada = await server.member("Ada", Role.MEMBER)
    await ada.ask("Hi", agentId=agent_id)
    assert offered(model) == set()
    await create_type(owner)
    await (await owner.guest()).ask("Hi", agentId=agent_id)
    assert offered(model) == READS
    hidden = await create_record(owner, {"name": "Hidden"}, visibility="PRIVATE")
    acme = await create_record(owner, {"name": "Acme", "amount": 5})

    rule = {"attribute": "amount", "operator": "GREATER_THAN", "value": "1"}
    items = [{"type": "deal", "externalId": "b", "values": {"name": "B"}}]
    model.script(
        [Call("describe_record_types", {})],
        [Call("find_records", {"type": "deal", "rules": [rule]})],
        [Call("update_record", {"recordId": acme, "values": {"seen": "2027-01-31T10:00"}})],
        [Call("comment_on_record", {"recordId": acme, "text": "Called."})],
        [Call("read_record", {"recordId": acme})],
        [Call("read_activity", {"member": "ada"})],
        [Call("save_records", {"records": [*items, {"recordId": acme, "values": {"due": "x"}}]})],
        [Call("delete_record", {"recordId": hidden})],
        [Call("save_records", {"records": items})],
        [Call("create_record", {"type": "deal", "values": {"name": "Mine"}, "private": True})],
        [Call("delete_records", {"recordIds": [acme]})],
    )
    session_id = await ada.create_session(agentId=agent_id, approvalMode="AUTO")
    await ada.ask("Go", sessionId=session_id, timezone="Europe/Paris")
    assert offered(model) == READS | WRITES | GROUPS
    by_clerk = "history(first: 1) { nodes { member { name } definition { name } runId } }"
    assert (await read_record(owner, acme, by_clerk))["history"]["nodes"] == [
        {"member": {"name": "Ada"}, "definition": {"name": "Clerk"}, "runId": None}
    ]
    (card,) = (await ada.session(session_id, "openApprovals { id preview }"))["openApprovals"]
    assert card["preview"] == {"records": [{"recordId": acme, "title": "Acme"}]}
    await ada.decide(card["id"])
    await eventually(lambda: server.sql("SELECT FROM tool_calls HAVING count(ended_at) = 11"))
    calls = await ada.calls(session_id)
    types, found, updated, _, read, activity, wrong, missing, *_ = (c["result"] for c in calls)
    assert types["types"][0]["attributes"][0] == {"key": "name", "type": "TEXT", "required": True}
    assert [each["title"] for each in found["records"]] == ["Acme"]
    assert updated["values"]["seen"] == "2027-01-31T09:00:00.000Z"
    assert [(each["author"], each["text"]) for each in read["comments"]] == [("Ada", "Called.")]
    assert [(each["agent"], *each["values"]) for each in activity["changes"]] == [("Clerk", "seen")]
    assert "`records.1.values.due` must be a day" in wrong
    assert "no such record" in missing
    assert (await titles(ada), await titles(owner)) == (["Mine", "B"], ["B", "Hidden"])
    touched = [record_ids_of(ToolCall.model_construct(**call)) for call in calls]
    assert [len(ids) for ids in touched] == [0, 1, 1, 1, 1, 1, 0, 0, 1, 1, 1]
    assert touched[1:6] + touched[-1:] == [[acme]] * 6


async def test_a_run_for_an_audience_only_reads_and_makes_private_records(server, owner, model):
    await create_type(owner)
    routine_id = await owner.create_routine(visibility="PRIVATE")
    await set_schedule(owner, routine_id, runFor="AUDIENCE")
    made = {"type": "deal", "values": {"name": "Digest"}, "private": False}
    model.script([Call("create_record", made)])
    await fire(server)
    ((run_id,),) = await eventually(lambda: server.sql("SELECT id FROM runs"))
    assert (await owner.run(run_id))["status"] == "COMPLETED"
    assert offered(model) == READS | {"create_record"}
    listed = await owner.query("{ records { nodes { visibility history { nodes { runId } } } } }")
    assert listed["nodes"] == [{"visibility": "PRIVATE", "history": {"nodes": [{"runId": run_id}]}}]
