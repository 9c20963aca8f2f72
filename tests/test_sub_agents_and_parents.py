"""What is done to a session holds for its sub-agents too."""

from services.usage import retention
from tests.support.children import GROUPS, Cast, children, delegate, idle
from tests.support.client import eventually, refused
from tests.support.model_server import Call, Gate
from tests.support.usage import workspace_id
from tests.test_retention import age_sessions, set_retention, stored_sessions


async def waiting_for_approval(owner, host, model):
    await host.register(owner, "erase", "DESTRUCTIVE")
    Cast(model, parent=[[delegate("one")]], one=[[Call("erase", {})]])
    agent_id = await owner.create_agent(toolGroups=GROUPS)
    session_id = (await owner.ask("Go", agentId=agent_id))["sessionId"]
    (approval,) = await eventually(lambda: owner.approvals(session_id))
    return session_id, approval


async def test_retention_takes_a_child_only_with_its_parent(server, owner, host, model):
    session_id, approval = await waiting_for_approval(owner, host, model)
    await age_sessions(server, 31)
    await owner.ask("Still there?", sessionId=session_id)
    await set_retention(owner, 30)
    await retention.sweep(server.app.ctx, await workspace_id(owner))
    assert len(await stored_sessions(server)) == 2
    await owner.decide(approval)
    await idle(owner, session_id)

    await age_sessions(server, 31)
    await retention.sweep(server.app.ctx, await workspace_id(owner))
    await eventually(lambda: server.sql("SELECT FROM sessions HAVING count(*) = 0"))


async def test_a_childs_approval_is_not_decided_in_an_archived_session(owner, host, model):
    session_id, approval = await waiting_for_approval(owner, host, model)
    await owner.update_session(session_id, archived=True)
    assert (await refused(owner.decide(approval))).code == "INVALID_STATE"
    await owner.update_session(session_id, archived=False)
    assert (await owner.decide(approval))["state"] == "APPROVED"


async def test_another_agent_does_not_take_over_the_children(owner, host, model):
    session_id, _ = await waiting_for_approval(owner, host, model)
    narrow = await owner.create_agent("Narrow", toolGroups=["orchestration"])
    assert (await refused(owner.update_session(session_id, agentId=narrow))).code == "INVALID_STATE"
    await owner.stop(session_id)
    await owner.update_session(session_id, agentId=narrow)
    (child,) = await children(owner, session_id)
    cast = Cast(model, parent=[[Call("message_agent", {"agentId": child["id"], "text": "More"})]])
    await owner.ask("Use its tools", sessionId=session_id)
    await idle(owner, session_id)
    assert ((await owner.calls(session_id))[-1]["state"], cast.requests["one"]) == ("FAILED", [])


async def test_a_child_at_work_asks_once_its_parent_is_set_to_ask(owner, host, model):
    await host.register(owner, "save", "WRITE")
    Cast(model, parent=[[delegate("one")]], one=[[gate := Gate(), Call("save", {})]])
    agent_id = await owner.create_agent(toolGroups=GROUPS)
    session_id = await owner.create_session(agentId=agent_id, approvalMode="AUTO")
    await owner.ask("Go", sessionId=session_id)
    await gate.reached()
    await owner.update_session(session_id, approvalMode="ASK")
    gate.open()
    (child,) = await children(owner, session_id)
    assert ((await owner.at_rest(child["id"]))["phase"], host.ran) == ("PARKED", [])


async def test_a_follow_up_that_crosses_a_report_does_not_replace_it(owner, model):
    cast = Cast(
        model, parent=[[delegate("one", wait=False)]], one=[[gate := Gate(), "First"], ["Second"]]
    )
    agent_id = await owner.create_agent(toolGroups=GROUPS)
    session_id = (await owner.ask("Go", agentId=agent_id))["sessionId"]
    await gate.reached()
    (child,) = await children(owner, session_id)
    follow_up = Call("message_agent", {"agentId": child["id"], "text": "More"})
    cast.answers["parent"] = [[follow_up, follow_up]]
    await owner.ask("Add this", sessionId=session_id)

    async def both_queued():
        session = await owner.session(child["id"], "queuedMessages { id }")
        return len(session["queuedMessages"]) == 2

    await eventually(both_queued)
    gate.open()
    await idle(owner, session_id)
    assert [call["result"] for call in await owner.calls(session_id)] == [
        {"agentId": child["id"], "report": "First"},
        "See its answer to your later message.",
        {"agentId": child["id"], "report": "Second"},
    ]
