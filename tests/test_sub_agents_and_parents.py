"""What is done to a session holds for its sub-agents too."""

from services.usage import retention
from tests.support.children import GROUPS, Cast, delegate, idle
from tests.support.client import eventually, refused
from tests.support.model_server import Call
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
