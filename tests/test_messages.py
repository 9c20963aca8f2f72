import asyncio

from tests.support.client import refused
from tests.support.model_server import DEFAULT_ANSWER, Finish, Gate, Think

PAGE = """query($id: ID!, $last: Int, $before: String) { session(id: $id) {
  messages(last: $last, before: $before) {
    afterSeq nodes { id seq position text } edges { cursor }
    pageInfo { hasNextPage hasPreviousPage startCursor endCursor } } } }"""


async def page_of(client, session_id, **arguments):
    return (await client.query(PAGE, id=session_id, **arguments))["messages"]


def positions(page):
    return [node["position"] for node in page["nodes"]]


async def test_pages_go_backwards_with_cursors_that_outlast_new_messages(owner):
    session_id = await owner.import_session(*(f"Number {n}" for n in range(70)))
    pages = [await page_of(owner, session_id)]
    for _ in range(2):
        await owner.ask("More", sessionId=session_id)
        pages.append(await page_of(owner, session_id, before=pages[-1]["pageInfo"]["startCursor"]))
    assert [positions(page) for page in pages] == [
        list(range(40, 70)),
        list(range(10, 40)),
        list(range(10)),
    ]
    infos = [page["pageInfo"] for page in pages]
    assert [(info["hasPreviousPage"], info["hasNextPage"]) for info in infos] == [
        (True, False),
        (True, True),
        (False, True),
    ]
    from_edge = await page_of(owner, session_id, last=5, before=pages[2]["edges"][5]["cursor"])
    assert (positions(from_edge), from_edge["pageInfo"]["hasPreviousPage"]) == (
        [0, 1, 2, 3, 4],
        False,
    )
    beyond = await page_of(owner, session_id, before=infos[2]["startCursor"])
    assert (beyond["nodes"], beyond["pageInfo"]["startCursor"]) == ([], None)


async def test_bad_cursors_and_page_sizes_are_refused(owner):
    session_id = await owner.import_session("Hi")
    of_sessions = (await owner.query("{ sessions { pageInfo { endCursor } } }"))["pageInfo"]
    for field, value, code in [
        ("last", 0, "VALIDATION_FAILED"),
        ("last", 101, "LIMIT_EXCEEDED"),
        ("before", "", "VALIDATION_FAILED"),
        ("before", "nonsense", "VALIDATION_FAILED"),
        ("before", of_sessions["endCursor"], "VALIDATION_FAILED"),
    ]:
        error = await refused(page_of(owner, session_id, **{field: value}))
        assert (error.code, error.field) == (code, field)


async def test_two_pages_of_one_session_in_one_request_stay_apart(owner):
    session_id = await owner.import_session("One", "Two", "Three")
    selection = "a: messages(last: 1) { nodes { text } } b: messages(last: 2) { nodes { text } }"
    assert await owner.session(session_id, selection) == {
        "a": {"nodes": [{"text": "Three"}]},
        "b": {"nodes": [{"text": "Two"}, {"text": "Three"}]},
    }


async def test_a_page_and_the_events_after_it_hold_each_message_once(owner):
    session_id = await owner.import_session("Old", "Older")
    pages = [await page_of(owner, session_id)]

    async def talk():
        for n in range(6):
            await owner.ask(f"Number {n}", sessionId=session_id)

    talking = asyncio.create_task(talk())
    while not talking.done():
        pages.append(await page_of(owner, session_id))
    await talking
    final = await page_of(owner, session_id)
    assert len(final["nodes"]) == 14
    for after_seq, nodes in {page["afterSeq"]: page["nodes"] for page in [*pages, final]}.items():
        async with owner.follow(session_id, after_seq) as stream:
            await stream.until("UpToDate")
        later = [event["message"] for event in stream.stored if "message" in event]
        assert [each["id"] for each in nodes + later] == [each["id"] for each in final["nodes"]]


async def test_a_page_holds_neither_the_draft_nor_queued_messages(owner, model):
    gate = Gate()
    model.script(["One ", gate, "two"])
    session_id = (await owner.send("First"))["session"]["id"]
    await gate.reached()
    queued = await owner.send("Second", sessionId=session_id)
    page = await page_of(owner, session_id)
    assert (positions(page), page["afterSeq"]) == ([0], queued["session"]["seq"])
    async with owner.follow(session_id, page["afterSeq"]) as stream:
        await stream.until_draft("One ")
        gate.open()
        await stream.until("TurnEnded")
        await stream.until("TurnEnded")
    nodes = (await page_of(owner, session_id))["nodes"]
    assert [(node["position"], node["text"]) for node in nodes] == list(
        enumerate(["First", "One two", "Second", DEFAULT_ANSWER])
    )
    assert nodes[2]["id"] == queued["message"]["id"]
    assert nodes[2]["seq"] > queued["message"]["seq"]


async def test_a_message_has_its_parts_in_order_and_says_why_it_ended(owner, model):
    model.script([Think("Hmm"), "One ", Think("More"), "two", Finish("length")])
    selection = """messages { text model finishReason turn { id } context { key value }
      parts { ... on TextPart { text } ... on ReasoningPart { thought: text } } }"""
    context = [{"key": "page", "value": "/a"}]
    turn = await owner.ask("Hi", turn=selection, context=context)
    question, answer = turn["messages"]
    assert (turn["outcome"], question["context"]) == ("COMPLETED", context)
    assert answer == {
        "text": "One two",
        "model": "openai:test-model",
        "finishReason": "LENGTH",
        "turn": {"id": turn["id"]},
        "context": [],
        "parts": [{"thought": "Hmm"}, {"text": "One "}, {"thought": "More"}, {"text": "two"}],
    }
