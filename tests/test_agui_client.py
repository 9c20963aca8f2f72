"""/agui, driven by the real `HttpAgent` of @ag-ui/client."""

import json

from tests.support.agui import checked, of_type, session_of
from tests.support.children import GROUPS, Cast, delegate
from tests.support.model_server import Call, Cut, Gate, Refuse, Think
from tests.test_clients import node, pytestmark  # noqa: F401
from tests.test_questions import ASK

TOOLS = [{"name": "read_selection", "description": "", "parameters": {"type": "object"}}]


def resolved(payload):
    return {"answer": {"status": "resolved", "payload": payload}}


def talking(client, agent_id, *steps):
    return node("agui.js", url=f"{client.url}/agui?agentId={agent_id}", key=client.key, steps=steps)


async def next_run(printed):
    run = await anext(printed)
    assert run["warnings"] == []
    return [checked(event) for event in run["events"]], run["messages"]


def gist(messages):
    return [
        (
            m["role"],
            m.get("content") or "",
            *(c["function"]["name"] for c in m.get("toolCalls", ())),
        )
        for m in messages
    ]


async def test_a_whole_conversation(owner, host, model):
    await host.register(owner, "look")
    await host.register(owner, "erase", "DESTRUCTIVE")
    cut = Gate()
    model.script(
        [Think("Hm."), "Let me ", "look.", Call("look", {"q": 1})],
        "Seen.",
        Call("erase", {"id": 1}),
        "Erased.",
        Call("read_selection", {}),
        "You chose it.",
        ASK,
        "Green it is.",
        [Think("Wrong."), "Lost", cut, Cut()],
        [Think("Right."), "Kept"],
        Refuse(400, "No good"),
        "Better.",
    )
    steps = [
        {"say": "Look", "context": [{"description": "The open page", "value": "/notes"}]},
        {"say": "Erase"},
        resolved({"approved": True, "editedArgs": {"id": 2}}),
        {"say": "Read", "tools": TOOLS},
        {"result": "a word", "tools": TOOLS},
        {"say": "Ask"},
        resolved({"one": "g"}),
        {"say": "Stumble"},
        {"say": "Fail"},
        {},
        {"reload": True},
    ]
    agent_id = await owner.create_agent(model="anthropic:test")
    async with talking(owner, agent_id, *steps) as printed:
        events, messages = await next_run(printed)
        session_id = session_of(events)
        assert gist(messages) == [
            ("user", "Look"),
            ("reasoning", "Hm."),
            ("assistant", "Let me look.", "look"),
            ("tool", '{"got":{"q":1}}'),
            ("assistant", "Seen."),
        ]
        assert '{"The_open_page":"/notes"}' in model.requests[0].messages[-1][1]

        events, messages = await next_run(printed)
        (asked,) = events[-1]["outcome"]["interrupts"]
        assert asked["toolCallId"] == messages[-1]["toolCalls"][0]["id"]
        events, messages = await next_run(printed)
        assert gist(messages[-2:]) == [("tool", '{"got":{"id":2}}'), ("assistant", "Erased.")]

        events, messages = await next_run(printed)
        assert events[-1]["outcome"]["pendingToolCallIds"] == [messages[-1]["toolCalls"][0]["id"]]
        events, messages = await next_run(printed)
        assert gist(messages[-3:]) == [
            ("assistant", "", "read_selection"),
            ("tool", "a word"),
            ("assistant", "You chose it."),
        ]
        assert model.requests[5].results[-1] == ("read_selection", "a word")
        assert of_type(events, "MESSAGES_SNAPSHOT") == []

        events, _ = await next_run(printed)
        assert events[-1]["outcome"]["interrupts"][0]["reason"] == "input_required"
        _, messages = await next_run(printed)
        assert json.loads(messages[-2]["content"])["answers"][0]["answer"] == "Green"

        assert await anext(printed) == "streaming"
        cut.open()
        before = messages
        events, messages = await next_run(printed)
        assert of_type(events, "CUSTOM")[0]["value"]["code"] == "PROVIDER_RETRY"
        assert messages[:-3] == before
        assert gist(messages[-2:]) == [("reasoning", "Right."), ("assistant", "Kept")]

        events, _ = await next_run(printed)
        assert (events[-1]["type"], events[-1]["code"]) == ("RUN_ERROR", "PROVIDER_REFUSED")
        _, messages = await next_run(printed)
        assert gist(messages[-2:]) == [("user", "Fail"), ("assistant", "Better.")]

        _, reloaded = await next_run(printed)
    assert gist(reloaded) == gist(messages)
    assert [a["id"] for a, b in zip(messages, reloaded, strict=True) if a["id"] != b["id"]] == [
        "ran-4"
    ]
    stored = await owner.session(session_id, "messages { nodes { role } }")
    assert [each["role"] for each in stored["messages"]["nodes"]].count("USER") == 6


async def test_a_run_lasts_through_its_sub_agents_and_an_abort_stops_the_turn(owner, host, model):
    await host.register(owner, "erase", "DESTRUCTIVE")
    Cast(
        model,
        parent=[[delegate("one")], ["Done."], ["Half", Gate()]],
        one=[[Call("erase", {"id": 1})]],
    )
    steps = [{"say": "Go"}, resolved({"approved": True}), {"say": "More", "abortAt": "Half"}]
    async with talking(owner, await owner.create_agent(toolGroups=GROUPS), *steps) as printed:
        events, _ = await next_run(printed)
        assert events[-2]["outcome"] == {"type": "suspended"}
        (asked,) = events[-1]["outcome"]["interrupts"]
        assert asked["metadata"] == {"toolName": "erase", "arguments": {"id": 1}}
        events, messages = await next_run(printed)
        assert len(of_type(events, "SUBAGENT_FINISHED")) == 1
        assert json.loads(messages[-2]["content"])["report"] == "one is done"
        assert messages[-1]["content"] == "Done."
        await anext(printed)
    assert (await owner.at_rest(session_of(events)))["lastTurn"]["outcome"] == "CANCELLED"
