import pytest

from services.housekeeping import purge_deleted_sessions
from tests.support.client import refused
from tests.support.model_server import Call

PLAN = [{"text": "Look", "status": "DONE"}, {"text": "Write", "status": "IN_PROGRESS"}]
FOLLOW = """subscription($id: ID!) { sessionEvents(sessionId: $id) { __typename seq
  ... on MessageStored { message { id } }
  ... on TextDelta { messageId text reset }
  ... on PlanChanged { plan { text status } }
  ... on SessionChanged { session { artifacts { nodes { name } } } } } }"""


def publish(name, content):
    return Call("publish_artifact", {"name": name, "title": name.title(), "content": content})


async def test_the_plan_and_artifacts_arrive_as_events(owner, model):
    session_id = await owner.create_session()
    wrong = Call("update_plan", {"items": [{"text": "Rest", "status": "LATER"}]})
    model.script(Call("update_plan", {"items": PLAN}), wrong)
    async with owner.subscribe(FOLLOW, id=session_id) as stream:
        await stream.until("UpToDate")
        await owner.ask("Plan", sessionId=session_id)
        assert (await stream.until("PlanChanged"))["plan"] == PLAN
        await stream.until("TurnEnded")
        assert await owner.session(session_id, "plan { text status }") == {"plan": PLAN}
        model.script(publish("notes", "One"))
        await owner.ask("Write", sessionId=session_id)
        await stream.until("ToolCallChanged")
        await stream.until("TurnEnded")
    assert stream.kinds[-4:-2] == ["ToolCallChanged", "SessionChanged"]
    assert stream.stored[-3]["session"] == {"artifacts": {"nodes": [{"name": "notes"}]}}
    model.script(Call("update_plan", {"items": []}))
    await owner.ask("Clear", sessionId=session_id)
    assert await owner.session(session_id, "plan { text }") == {"plan": []}


async def test_every_revision_of_an_artifact_is_kept(owner, model):
    model.script(publish("notes", "Elsewhere"))
    await owner.ask("Write")
    model.script(publish("notes", "1\x00"), [publish("list", "A"), publish("notes", "2")])
    session_id = (await owner.ask("Write"))["sessionId"]
    fields = "nodes { name revision content } pageInfo { hasNextPage endCursor }"
    first = (await owner.session(session_id, f"artifacts(first: 2) {{ {fields} }}"))["artifacts"]
    after = f'artifacts(after: "{first["pageInfo"]["endCursor"]}") {{ {fields} }}'
    rest = (await owner.session(session_id, after))["artifacts"]
    assert [tuple(node.values()) for node in first["nodes"] + rest["nodes"]] == [
        ("notes", 2, "2"),
        ("list", 1, "A"),
        ("notes", 1, "1\ufffd"),
    ]
    assert [page["pageInfo"]["hasNextPage"] for page in (first, rest)] == [True, False]
    oldest = (await owner.calls(session_id))[0]["result"]["artifactId"]
    by_id = "query($id: ID!) { node(id: $id) { ... on Artifact { title revision } } }"
    assert await owner.query(by_id, id=oldest) == {"title": "Notes", "revision": 1}
    error = await refused(owner.session(session_id, 'artifacts(after: "x") { nodes { id } }'))
    assert (error.code, error.field) == ("VALIDATION_FAILED", "after")


async def test_read_context_gives_the_latest_messages_pairs_over_the_sessions(owner, model):
    pairs = [{"key": "page", "value": "home"}, {"key": "long", "value": "a" * 2000}]
    session_id = await owner.create_session(context=pairs)
    for context in ([{"key": "page", "value": "cart"}], None):
        model.script(Call("read_context", ""))
        await owner.ask("Where am I?", sessionId=session_id, context=context)
    assert [call["result"] for call in await owner.calls(session_id)] == [
        {"page": page, "long": "a" * 2000} for page in ("cart", "home")
    ]


async def test_deleting_a_session_purges_its_calls_waits_and_artifacts(server, owner):
    sessions = [await owner.ask("artifact approval", model="offline:demo") for _ in range(2)]
    deleted, kept = (turn["sessionId"] for turn in sessions)
    (approval,) = await owner.approvals(deleted)
    await owner.delete_session(deleted)
    assert (await refused(owner.decide(approval))).code == "NOT_FOUND"
    await purge_deleted_sessions(server.db)
    for table in ("tool_calls", "waits", "artifacts"):
        assert await server.sql(f"SELECT DISTINCT session_id FROM {table}") == [(kept,)]


@pytest.fixture
def demo(owner):
    async def say(word, selection):
        turn = await owner.ask(f"Show me: {word}", model="offline:demo")
        return turn, (await owner.session(turn["sessionId"], selection)).popitem()[1]

    return say


async def test_the_demo_model_shows_each_kind_of_tool(owner, model, demo):
    turn, plan = await demo("plan", "plan { status }")
    assert (len(plan), "The plan is updated." in turn["text"]) == (3, True)
    _, artifacts = await demo("artifact", "artifacts { nodes { name } }")
    assert artifacts == {"nodes": [{"name": "demo-notes"}]}

    turn, (asked,) = await demo("question", "openQuestions { id }")
    answers = {"questionSetId": asked["id"], "answers": {"colour": "green"}}
    await owner.mutate("answerQuestions", "AnswerQuestionsInput", "__typename", **answers)
    assert "Green" in (await owner.at_rest(turn["sessionId"]))["lastTurn"]["text"]

    turn, (approval,) = await demo("approval", "openApprovals { id }")
    await owner.decide(approval["id"])
    assert "Shopping list" in (await owner.at_rest(turn["sessionId"]))["lastTurn"]["text"]
    assert model.requests == []
