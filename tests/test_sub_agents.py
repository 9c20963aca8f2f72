import asyncio
import itertools
import json
import signal

import pytest

from engine.providers import demo
from tests.support.children import GROUPS, Cast, children, delegate, idle
from tests.support.client import eventually, refused
from tests.support.inbox import jobs_done, notices
from tests.support.model_server import Call, Gate, Refuse, Think, Tokens
from tests.support.team import gather_team, remove
from tests.test_browser_tools import FROM_A_TAB

WAIT = Call("wait_for_agents", {})


@pytest.fixture
async def agent_id(owner):
    return await owner.create_agent(toolGroups=GROUPS, instructions="Delegate.")


def reports(request):
    return [json.loads(text) for tool, text in request.results if text.startswith("{")]


async def test_children_work_at_once_and_only_their_reports_reach_the_parent(
    owner, host, model, agent_id
):
    await host.register(owner, "look")
    gates = [Gate(), Gate()]
    cast = Cast(
        model,
        parent=[[delegate("one"), delegate("two")]],
        one=[[gates[0], "Working notes", Call("look", {})]],
        two=[[gates[1], Refuse(400, "No good")]],
    )
    turn = await owner.ask("A secret plan", agentId=agent_id)
    session_id = turn["sessionId"]
    await asyncio.gather(*(gate.reached() for gate in gates))
    assert await owner.session(session_id, "phase parkedOn") == {
        "phase": "PARKED",
        "parkedOn": ["SUB_AGENTS"],
    }
    one, two = await children(owner, session_id, "id kind title parent { id }")
    assert one == {"id": one["id"], "kind": "CHILD", "title": "one", "parent": {"id": session_id}}
    gates[0].open()
    await idle(owner, one["id"])
    assert len(cast.requests["parent"]) == 1
    gates[1].open()
    assert (await idle(owner, session_id))["lastTurn"]["text"] == "parent is done"

    _, woken = cast.requests["parent"]
    good, bad = reports(woken)
    assert good == {"agentId": one["id"], "report": "one is done"}
    assert (bad["agentId"], "No good" in bad["error"]) == (two["id"], True)
    assert "Working notes" not in json.dumps(woken.body)
    fresh = cast.requests["one"][0]
    assert (fresh.messages[0], fresh.tools) == (
        ("system", "Delegate."),
        [
            "publish_artifact",
            "read_context",
            "compact_conversation",
            "read_documents",
            "write_document",
            "look",
        ],
    )
    assert "secret" not in json.dumps(fresh.body)
    assert [call["state"] for call in await owner.calls(session_id)] == ["SUCCEEDED", "FAILED"]
    spawned = "messages { nodes { parts { ... on ToolCall { childSessionId } } } }"
    parts = (await owner.session(session_id, spawned))["messages"]["nodes"][1]["parts"]
    assert parts == [{"childSessionId": child["id"]} for child in (one, two)]
    usage = await owner.session(session_id, "usage { inputTokens }")
    assert usage == {"usage": {"inputTokens": 400}}  # two of its own steps, and two of a child's
    assert len(await children(owner, None, rootId=session_id)) == 3
    assert [row["id"] for row in await children(owner, None, kind="CHAT")] == [session_id]


@pytest.mark.parametrize("name", ["openai:test-model", "anthropic:claude-sonnet-4-5"])
async def test_a_forked_child_starts_with_its_parents_bytes(owner, host, model, agent_id, name):
    await host.register(owner, "look")
    tools = [Call(each, {"items": []}) for each in ("update_plan", "wait_for_agents", "pick")]
    cast = Cast(
        model,
        parent=[[Think("Hm"), Call("look", {})], ["Seen"], [delegate("twin", context="fork")]],
        twin=[tools],
    )
    session_id = await owner.create_session(agentId=agent_id, purpose="Testing")
    for text in ("Look", "Split up"):
        await owner.ask(text, sessionId=session_id, model=name, **FROM_A_TAB)
    await idle(owner, session_id)

    def plain(request, key):
        """Anthropic's cache marks move to the end of each request, and are not part of a prefix."""
        text = json.dumps(request.body.get(key))
        return text.replace(', "cache_control": {"type": "ephemeral"}', "")

    parent, (first, second) = cast.requests["parent"][2], cast.requests["twin"]
    for key in ("model", "system", "tools", "prompt_cache_key"):
        assert plain(first, key) == plain(parent, key)
    assert plain(first, "messages").startswith(plain(parent, "messages").rstrip(']}"'))
    assert ["cannot use" in text for _, text in second.results[1:]] == [True] * 3


async def test_a_childs_approval_is_put_to_the_person_on_the_root(
    server, subscriber, host, model, agent_id
):
    await host.register(subscriber, "erase", "DESTRUCTIVE")
    Cast(model, parent=[[delegate("one")]], one=[[Call("erase", {"n": 1})]])
    session_id = await subscriber.create_session(agentId=agent_id)
    async with subscriber.follow(session_id, 0) as stream:
        await subscriber.send("Go", sessionId=session_id)
        asked = (await stream.until("ApprovalChanged"))["approval"]
        assert (asked["state"], asked["arguments"]) == ("OPEN", {"n": 1})
        assert await subscriber.approvals(session_id) == [asked["id"]]
        await jobs_done(server)
        (notice,) = await notices(subscriber)
        assert (notice["session"], notice["readAt"], host.ran) == ({"id": session_id}, None, [])
        await subscriber.decide(asked["id"])
        assert (await stream.until("ApprovalChanged"))["approval"]["state"] == "APPROVED"
        assert (await stream.until("TurnEnded"))["turn"]["outcome"] == "COMPLETED"
    assert stream.seqs == list(range(1, len(stream.seqs) + 1))
    assert (host.ran, await subscriber.approvals(session_id)) == ([("erase", {"n": 1})], [])
    await jobs_done(server)
    assert (await notices(subscriber))[0]["readAt"]
    async with subscriber.follow(session_id, 0) as replay:
        await replay.until("UpToDate")
    assert replay.kinds == stream.kinds


async def test_a_report_that_is_not_awaited_is_read_later_and_wakes_nothing(owner, model, agent_id):
    gates = [Gate(), Gate()]
    cast = Cast(
        model,
        parent=[[delegate("one", wait=False), delegate("two", wait=False)], ["Started"], [WAIT]],
        one=[[gates[0], "First report"]],
        two=[[gates[1], "Second report"]],
    )
    turn = await owner.ask("Go", agentId=agent_id)
    session_id = turn["sessionId"]
    assert (turn["text"], (await owner.session(session_id))["phase"]) == ("Started", "IDLE")
    await asyncio.gather(*(gate.reached() for gate in gates))
    one, _ = await children(owner, session_id)
    assert one["id"] in cast.requests["parent"][1].results[0][1]
    gates[0].open()
    await idle(owner, one["id"])
    await eventually(lambda: reported(owner, session_id))
    assert len(cast.requests["parent"]) == 2

    assert (await owner.ask("And?", sessionId=session_id))["outcome"] == "PARKED"
    gates[1].open()
    await idle(owner, session_id)
    bodies = [request.body["messages"] for request in cast.requests["parent"]]
    assert all(later[: len(earlier)] == earlier for earlier, later in itertools.pairwise(bodies))
    counts = [
        [json.dumps(body).count(f"{n} report") for n in ("First", "Second")] for body in bodies
    ]
    assert counts == [[0, 0], [0, 0], [1, 0], [1, 1]]


async def reported(client, session_id):
    return (await client.session(session_id, "usage { inputTokens }"))["usage"]["inputTokens"] > 200


async def test_a_follow_up_continues_ones_own_child_and_no_other_session(owner, model, agent_id):
    cast = Cast(model, parent=[[delegate("one")]], one=[["First"], ["Second"]])
    other = await owner.create_session()
    session_id = (await owner.ask("Go", agentId=agent_id))["sessionId"]
    await idle(owner, session_id)
    (child,) = await children(owner, session_id)
    targets = (child["id"], other, session_id, "nonsense")
    cast.answers["parent"] = [
        [Call("message_agent", {"agentId": t, "text": "More"}) for t in targets]
    ]
    await owner.ask("Again", sessionId=session_id)
    await idle(owner, session_id)
    calls = (await owner.calls(session_id))[1:]
    assert [call["state"] for call in calls] == ["SUCCEEDED", "FAILED", "FAILED", "FAILED"]
    assert calls[0]["result"]["report"] == "Second"
    assert (await owner.transcript(child["id"]))[1:] == ["First", "More", "Second"]
    assert await owner.transcript(other) == []
    for request in (
        owner.send("Hi", sessionId=child["id"]),
        owner.update_session(child["id"], title="Mine"),
        owner.delete_session(child["id"]),
    ):
        assert (await refused(request)).code == "INVALID_STATE"


async def test_a_turn_spawns_ten_at_most(owner, model, agent_id):
    Cast(model, parent=[[delegate(f"n{n}") for n in range(11)]])
    session_id = (await owner.ask("Go", agentId=agent_id))["sessionId"]
    await idle(owner, session_id)
    assert [c["state"] for c in await owner.calls(session_id)] == ["SUCCEEDED"] * 10 + ["FAILED"]
    assert len(await children(owner, session_id)) == 10


async def test_only_so_many_reports_can_be_due(owner, model, agent_id, monkeypatch):
    monkeypatch.setattr("services.turns.children.MAX_OPEN_REPORTS", 2)
    Cast(model, parent=[[delegate(f"n{n}") for n in range(3)]])
    session_id = (await owner.ask("Go", agentId=agent_id))["sessionId"]
    await idle(owner, session_id)
    calls = await owner.calls(session_id)
    assert [call["state"] for call in calls] == ["SUCCEEDED", "SUCCEEDED", "FAILED"]
    assert "2 reports are due" in calls[-1]["result"]
    assert len(await children(owner, session_id)) == 2


@pytest.mark.parametrize("action", ["stop", "delete"])
async def test_stopping_or_deleting_the_parent_stops_its_children(
    server, owner, host, model, agent_id, action
):
    await host.register(owner, "erase", "DESTRUCTIVE")
    gate = Gate()
    cast = Cast(
        model, parent=[[delegate("one"), delegate("two")]], one=[[gate]], two=[[Call("erase", {})]]
    )
    session_id = (await owner.ask("Go", agentId=agent_id))["sessionId"]
    await gate.reached()
    (approval,) = await eventually(lambda: owner.approvals(session_id))
    both = await children(owner, session_id)
    if action == "stop":
        assert (await owner.stop(session_id))["session"]["phase"] == "IDLE"
        assert (await owner.decide(approval))["state"] == "CLOSED"
        for child in both:
            assert (await idle(owner, child["id"]))["lastTurn"]["outcome"] == "CANCELLED"
    else:
        await owner.delete_session(session_id)
        await eventually(lambda: server.sql("SELECT FROM sessions HAVING count(*) = 0"))
    await model.wait_for_aborts(1)
    assert (host.ran, len(cast.requests["parent"])) == ([], 1)


async def test_a_message_while_parked_is_answered_and_a_stopped_child_reports_so(
    owner, model, agent_id
):
    gate = Gate()
    cast = Cast(model, parent=[[delegate("one")], ["Still waiting"]], one=[[gate]])
    session_id = (await owner.ask("Go", agentId=agent_id))["sessionId"]
    await gate.reached()
    assert (await owner.ask("Well?", sessionId=session_id))["text"] == "Still waiting"
    assert (await owner.session(session_id))["phase"] == "PARKED"
    await owner.stop((await children(owner, session_id))[0]["id"])
    await idle(owner, session_id)
    assert "Stopped." in cast.requests["parent"][-1].messages[-1][1]


async def test_a_child_is_its_persons_and_inherits_the_rule_on_others_words(owner, host, model):
    await host.register(owner, "save", "WRITE")
    agent_id = await owner.create_agent(toolGroups=GROUPS, automaticTools=["save"])
    team = await gather_team(owner, agentId=agent_id)
    ada, session_id = team.asker, team.session_id
    Cast(model, parent=[[delegate("one")]], one=[[Call("save", {})]])
    await ada.ask("Go", sessionId=session_id)
    (approval,) = await eventually(lambda: owner.approvals(session_id))
    assert (await refused(owner.decide(approval))).code == "FORBIDDEN"
    (child,) = await children(ada, session_id)
    assert (await owner.session(child["id"]), await children(owner, session_id)) == (None, [])

    await owner.update_agent(agent_id, hideToolDetails=True)
    assert (await ada.session(child["id"]), await ada.approvals(session_id)) == (None, [approval])
    await owner.update_agent(agent_id, hideToolDetails=False)
    await remove(owner, session_id, ada)
    assert await ada.session(child["id"]) is None

    async def closed():
        return await owner.approvals(session_id) == []

    await eventually(closed)
    assert host.ran == []


async def test_a_run_waits_for_every_child_and_they_share_its_budget(owner, model):
    routine_id = await owner.create_routine(toolGroups=["orchestration"], tokenBudget=1000)
    gate = Gate()
    cast = Cast(
        model, parent=[[delegate("one", wait=False)], ["Too early"]], one=[[gate, "Report"]]
    )
    run_id = await owner.run_routine(routine_id)
    await owner.run(run_id, until=("WAITING",))
    gate.open()
    run = await owner.run(run_id, selection="usage { inputTokens }")
    assert (run["output"], run["usage"]["inputTokens"]) == ("parent is done", 400)

    costly = [Call("read_context", {}), Tokens(input=900)]
    cast.answers = {"parent": [[delegate("two")]], "two": [costly, ["Never asked"]]}
    run = await owner.run(await owner.run_routine(routine_id))
    assert (run["error"]["code"], len(cast.requests["two"])) == ("TOKEN_BUDGET_REACHED", 1)


async def test_killing_the_server_loses_no_report_and_doubles_none(spawn, model):
    server, names = await spawn(), [f"n{n}" for n in range(5)]
    gates = {name: Gate() for name in names}
    held = {name: [[gate, f"{name} is done"]] for name, gate in gates.items()}
    cast = Cast(model, parent=[[delegate(name) for name in names]], **held)
    owner = server.owner
    agent_id = await owner.create_agent(toolGroups=GROUPS)
    session_id = (await owner.ask("Go", agentId=agent_id))["sessionId"]
    await asyncio.gather(*(gate.reached() for gate in gates.values()))
    gates["n0"].open()
    await idle(owner, (await children(owner, session_id))[0]["id"])
    gates["n1"].open()  # this one is on its way, and three are still being written
    await server.end(signal.SIGKILL)

    owner = (await spawn()).owner
    await idle(owner, session_id)
    assert len(cast.requests["parent"]) == 2
    assert [each["report"] for each in reports(cast.requests["parent"][1])] == [
        f"{name} is done" for name in names
    ]
    assert len(await children(owner, session_id)) == 5


async def test_a_child_that_is_no_longer_awaited_runs_no_tool_even_before_it_is_stopped(
    server, owner, host, model, agent_id
):
    await host.register(owner, "look")
    Cast(model, parent=[[delegate("one")]], one=[[gate := Gate(), Call("look", {})]])
    session_id = (await owner.ask("Go", agentId=agent_id))["sessionId"]
    await gate.reached()
    await server.sql("UPDATE waits SET state = 'CLOSED'")  # as a stop leaves it, before its job
    gate.open()
    child = await idle(owner, (await children(owner, session_id))[0]["id"])
    assert (child["lastTurn"]["error"]["code"], host.ran) == ("NOT_AWAITED", [])


async def test_the_demo_model_delegates(owner, agent_id, monkeypatch):
    monkeypatch.setattr(demo, "_WORD_SECONDS", 0)
    turn = await owner.ask("delegate", agentId=agent_id, model="offline:demo")
    assert "A sample from" in (await idle(owner, turn["sessionId"]))["lastTurn"]["text"]
