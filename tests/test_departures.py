"""What a removal from the workspace does to the sessions that others go on with."""

from tests.support.client import eventually
from tests.support.identity import act
from tests.support.model_server import Call, Gate
from tests.support.team import CHANGES, gather_team, id_of

SPACE = "query($ids: [ID!]!) { spaceFor(memberIds: $ids) { id } }"


async def test_a_removed_member_takes_part_no_more(owner, host, model):
    await host.register(owner, "erase", "DESTRUCTIVE")
    team = await gather_team(owner, agentId=await owner.create_agent(), isSpace=True)
    ada, session_id, gate = team.asker, team.session_id, Gate()
    model.script([Call("erase", {})], [gate, "Done."])
    await ada.ask("Erase", sessionId=session_id)
    await owner.send("Wait", sessionId=session_id)
    await gate.reached()
    await ada.send("Queued", sessionId=session_id)
    await act(owner, "remove", await id_of(ada))

    rest = [await id_of(team.poster), await id_of(team.viewer)]
    assert await eventually(lambda: owner.query(SPACE, ids=rest), 5) == {"id": session_id}
    assert await owner.session(session_id, "openApprovals { id } queuedMessages { id }") == {
        "openApprovals": [],
        "queuedMessages": [],
    }
    last = (await owner.session(session_id, CHANGES))["messages"]["nodes"][-1]
    assert (last["author"], last["parts"][0]["change"]) == (None, "REMOVED")
    gate.open()
    assert (await owner.at_rest(session_id))["lastTurn"]["outcome"] == "COMPLETED"


async def test_the_others_go_on_without_a_removed_owner(owner, host, model):
    await host.register(owner, "erase", "DESTRUCTIVE")
    starter, ada = await owner.guest("starter"), await owner.guest("ada")
    session_id = await starter.create_session(
        agentId=await owner.create_agent(),
        invitations=[{"memberId": await id_of(ada), "role": "ASK"}],
    )
    model.script([Call("erase", {})])
    await starter.ask("Erase", sessionId=session_id)
    await act(owner, "remove", await id_of(starter))

    async def is_idle():
        return (await ada.session(session_id))["phase"] == "IDLE"

    await eventually(is_idle, 5)
    assert (await ada.ask("Hi", sessionId=session_id))["outcome"] == "COMPLETED"
    assert host.ran == []
