import json
from contextlib import AsyncExitStack

import pytest

from tests.support.client import eventually
from tests.support.model_server import Call
from tests.support.team import colleague, invitations
from tests.test_browser_tools import FROM_A_TAB

DETAILS = "id name state detailsHidden arguments result"
EVERYWHERE = f"""
  messages {{ nodes {{ parts {{ ... on ToolCall {{ {DETAILS} }} }} }} }}
  lastTurn {{ messages {{ parts {{ ... on ToolCall {{ {DETAILS} }} }} }} }}
  openApprovals {{ arguments toolCall {{ {DETAILS} }} }}
  openBrowserCalls {{ toolCall {{ {DETAILS} }} }}"""
FOLLOW = f"""subscription($id: ID!) {{ sessionEvents(sessionId: $id) {{ __typename seq
  ... on MessageStored {{ message {{ parts {{ ... on ToolCall {{ {DETAILS} }} }} }} }}
  ... on ToolCallChanged {{ toolCall {{ {DETAILS} }} }}
  ... on ApprovalChanged {{ approval {{ arguments toolCall {{ {DETAILS} }} }} }} }} }}"""


@pytest.mark.parametrize("transport", ["sse", "ws"])
@pytest.mark.parametrize("editor_first", [True, False])
async def test_one_document_gives_each_subscriber_only_their_own_view(
    server, owner, host, model, transport, editor_first
):
    await host.register(owner, "look")
    await host.register(owner, "erase", "DESTRUCTIVE")
    dee, guest = await colleague(server), await owner.guest()
    session_id = await owner.create_session(
        agentId=await owner.create_agent(hideToolDetails=True),
        invitations=await invitations(dee, guest),
    )
    model.script([Call("look", {"q": "secret-1"}), Call("erase", {"q": "secret-2"})])
    people = [owner, dee, guest][:: 1 if editor_first else -1]
    async with AsyncExitStack() as stack:
        streams = {}
        for client in people:
            following = client.using(transport=transport).subscribe(FOLLOW, id=session_id)
            streams[client] = await stack.enter_async_context(following)
            await streams[client].until("UpToDate")
        await guest.send("Go", sessionId=session_id)
        for stream in streams.values():
            await stream.until("TurnEnded")

    node = f"query($id: ID!) {{ node(id: $id) {{ ... on ToolCall {{ {DETAILS} }} }} }}"
    for client, secrets in ((owner, [1, 2]), (dee, []), (guest, [2])):  # the guest decides
        calls = await client.calls(session_id)
        assert [(call["name"], call["state"]) for call in calls] == [
            ("look", "SUCCEEDED"),
            ("erase", "PENDING"),
        ]
        read = [await client.session(session_id, EVERYWHERE)]
        read += [await client.query(node, id=call["id"]) for call in calls]
        for shown in (json.dumps(read), json.dumps(streams[client].events)):
            assert [n for n in (1, 2) if f"secret-{n}" in shown] == secrets
            assert ('"detailsHidden": true' in shown) == (client is not owner)


async def test_hiding_covers_earlier_calls_even_after_a_switch_of_agent(owner, host, model):
    await host.register(owner, "look")
    guest, agent_id = await owner.guest(), await owner.create_agent()
    model.script([Call("look", {"q": 1})])
    session_id = (await guest.ask("Go", agentId=agent_id))["sessionId"]
    assert (await guest.calls(session_id))[0]["arguments"] == {"q": 1}
    await owner.update_agent(agent_id, hideToolDetails=True)
    await guest.update_session(session_id, agentId=None)
    (call,) = await guest.calls(session_id)
    assert (call["arguments"], call["result"]) == (None, None)


async def test_a_browser_still_gets_the_arguments_of_its_own_tool(owner, model):
    guest, agent_id = await owner.guest(), await owner.create_agent(hideToolDetails=True)
    model.script([Call("pick", {"n": 1})])
    session_id = (await guest.ask("Go", agentId=agent_id, **FROM_A_TAB))["sessionId"]
    assert await guest.session(session_id, "openBrowserCalls { toolCall { arguments } }") == {
        "openBrowserCalls": [{"toolCall": {"arguments": {"n": 1}}}]
    }


async def test_a_server_that_missed_the_signal_hides_them_too(server, owner, host, model):
    await host.register(owner, "look")
    guest = await owner.guest()
    model.script([Call("look", {"q": 1})])
    session_id = (await guest.ask("Go", agentId=await owner.create_agent()))["sessionId"]
    await server.sql(
        """UPDATE definitions SET config = config::jsonb || '{"hide_tool_details": true}'"""
    )

    async def hidden():
        return (await guest.calls(session_id))[0]["arguments"] is None

    await eventually(hidden)
