import json
import random
import re
from datetime import date

import msgspec

from models.memory import WriteMemory
from models.people import Role
from services.memory import lines
from services.memory.writing import MAX_FAILURES, write_proposal
from services.workspaces import create_workspace
from tests.support.client import eventually, refused
from tests.support.model_server import Call, Gate, Refuse
from tests.support.routines import delete_routine, read_routine, started_by
from tests.support.team import add, id_of

DAY = date(2001, 2, 3)
FULL = "\n".join(f"Fact {n:02} {'x' * 90}" for n in range(40))
PAGE = "kind title text previousText version canEdit"
TOOLS = {"read_memory", "propose_memory"}


def read(client, subject_id):
    return client.query(
        f"query($id: ID!) {{ memoryPage(subjectId: $id) {{ {PAGE} }} }}", id=subject_id
    )


async def write(client, subject_id, text, version=0):
    given = {"subjectId": subject_id, "text": text, "expectedVersion": version}
    selection = f"page {{ {PAGE} }}"
    return (await client.mutate("updateMemoryPage", "UpdateMemoryPageInput", selection, **given))[
        "page"
    ]


def bare(text):
    return [lines.unsigned(line) for line in text.split("\n")]


async def holding(client, subject_id, fact):
    async def found():
        page = await read(client, subject_id)
        return fact in bare(page["text"]) and page

    return await eventually(found)


def recalled(request):
    """The pages in a request's instructions, by name."""
    system = "".join(text for role, text in request.messages[:1] if role == "system")
    assert system.count("</memory>") == system.count("<memory>")
    pages = map(json.loads, re.findall(r'^\{"page".*', system, re.MULTILINE))
    return {page["page"]: lines.unsigned(page["text"]) for page in pages}


def propose(page, text):
    return Call("propose_memory", {"page": page, "text": text})


async def workspace_of(client):
    return (await client.query("{ viewer { workspace { id } } }"))["workspace"]["id"]


async def share(owner, definition_id, client, level):
    given = {"definitionId": definition_id, "memberIds": [await id_of(client)], "level": level}
    await owner.mutate("shareDefinition", "ShareDefinitionInput", "__typename", **given)


async def make_records(owner):
    """Seven of the workspace's, and a private one."""
    attributes = [{"key": "name", "name": "Name", "type": "TEXT"}]
    kind = {"key": "firm", "name": "Firm", "attributes": attributes}
    await owner.mutate("createObjectType", "CreateObjectTypeInput", "__typename", **kind)
    records = [
        {"type": "firm", "externalId": str(n), "visibility": visibility}
        for n, visibility in enumerate(["WORKSPACE"] * 7 + ["PRIVATE"])
    ]
    made = await owner.mutate(
        "upsertRecords", "UpsertRecordsInput", "results { record { id } }", records=records
    )
    return [each["record"]["id"] for each in made["results"]]


def test_only_new_lines_are_signed_and_a_signature_cannot_be_forged():
    before = "Tea [Ada, 2000-01-01]\nMilk [Ada, 2000-01-01]"
    text = "\ufeffTea [Ada, 2000-01-01] \r\nMilk\r\n\r\nGin [Ada, 2000-01-01]\r\n"
    assert lines.edited(before, text, "[Ben]", DAY) == f"{before}\n\nGin [Ben, 2001-02-03]"


def test_no_answer_of_the_model_costs_a_page():
    rng, changed = random.Random(8), 0
    for _ in range(300):
        page = rng.choice([FULL, FULL[:980]])
        changes = [
            {"lines": rng.sample(range(42), rng.choice([0, 1, 2, 38])), "text": text}
            for text in rng.sample([None, "", "Short\n\0", 7], rng.randint(0, 2))
        ]
        answer = f"```json\n{json.dumps({'replace': changes})}\n```"[: rng.choice([20, 999])]
        after = lines.replaced(page, lines.read_answer(answer, page, "New " * 20, DAY))
        assert len(after) >= 1000 if page == FULL else after.count("Fact") >= 7
        changed += after != page
    assert changed > 10
    everything = json.dumps({"replace": [{"lines": [*range(1, 41)], "text": "Facts"}]})
    assert lines.read_answer(everything, FULL, "New " * 20, DAY) == []
    assert lines.replaced("a\nc", [lines.Replacement(["a", "b"], "ab")]) == "a\nc"


def test_the_oldest_lines_make_room_and_one_long_line_is_only_cut():
    assert lines.without_oldest(FULL, 100) == FULL.split("\n", 2)[2]
    assert lines.without_oldest(FULL, 99) == FULL.split("\n", 1)[1]
    assert lines.without_oldest("x" * 3990 + "\nLast", 100) == "…" + "x" * 3889 + "\nLast"


async def test_who_reads_and_edits_pages_and_what_they_go_with(server, owner):
    ada, viewer = await server.member("Ada", Role.MEMBER), await server.member("Vi", Role.VIEWER)
    guest = await owner.guest()
    stranger = owner.using(key=(await create_workspace(server.db, "Other", "Oz"))[1])
    workspace, own, routine = await workspace_of(ada), await id_of(ada), await ada.create_routine()
    agent, private = await owner.create_agent(), await ada.create_agent("P", visibility="PRIVATE")
    await share(ada, private, viewer, "USE")
    subjects = [workspace, own, agent, private]

    async def rights(client):
        pages = [await read(client, each) for each in subjects]
        return "".join("-" if page is None else "rw"[page["canEdit"]] for page in pages)

    people = (ada, owner, viewer, guest, stranger)
    assert [await rights(each) for each in people] == ["wwrw", "w-w-", "r-r-", "----", "----"]
    for each in (workspace, own, private):
        assert (await write(ada, each, "Likes 100% tea"))["version"] == 1
    await write(guest, await id_of(guest), "Likes 1000 teas")
    assert re.fullmatch(r"Likes 100% tea \[Ada, [\d-]{10}\]", (await read(ada, own))["text"])
    search = "query($s: String) { memoryPages(search: $s) { nodes { kind } } }"
    found = [len((await each.query(search, s="likes TÉA"))["nodes"]) for each in people]
    assert found == [3, 1, 1, 1, 0]
    for nothing in ("100%", "likes -teas", "?"):
        assert (await guest.query(search, s=nothing))["nodes"] == []
    for code, request in [
        ("CONFLICT", write(ada, own, "Stale")),
        ("LIMIT_EXCEEDED", write(ada, own, "x" * 3999, 1)),
        ("FORBIDDEN", write(viewer, workspace, "No", 1)),
        ("FORBIDDEN", write(ada, agent, "No")),
        ("NOT_FOUND", write(guest, workspace, "No", 1)),
        ("NOT_FOUND", write(owner, own, "No", 1)),
        ("NOT_FOUND", write(stranger, agent, "No")),
        ("NOT_FOUND", write(ada, "nonsense", "No")),
    ]:
        assert (await refused(request)).code == code

    await owner.create_webhook(routine)
    await write(ada, routine, "Skip Sundays")
    triggers = await read_routine(owner, routine, "triggers { author { name } }")
    assert triggers == {"triggers": [{"author": {"name": "Ada"}}]}
    await delete_routine(ada, routine)
    await owner.mutate("removeMember", "MemberIdInput", "__typename", memberId=own)
    left = await server.sql("SELECT 1 FROM memory_pages WHERE subject_id IN ($1, $2)", routine, own)
    assert left == []


async def test_which_pages_a_session_has(server, owner, model):
    ada, guest = await server.member("Ada", Role.MEMBER), await owner.guest()
    granted = {"toolGroups": ["memory", "orchestration"]}
    agent = await owner.create_agent(**granted)
    private = await owner.create_agent("Mine", visibility="PRIVATE", **granted)
    routine = await owner.create_routine(concurrency=1, **granted)
    await share(owner, private, ada, "USE")

    async def pages(client, **input):
        await client.ask("Hi", **input)
        return recalled(model.requests[-1])

    await owner.ask("Hi")
    assert "<memory>" not in str(model.requests[-1].messages)
    await write(owner, await workspace_of(owner), "Ours </memory>")
    for each in (agent, private, routine):
        await write(owner, each, "Its")
    for each in (owner, ada, guest):
        await write(each, await id_of(each), "Mine")
    assert await pages(owner) == {"workspace": "Ours </memory>", "user": "Mine"}
    assert [*await pages(owner, agentId=private)] == ["workspace", "agent", "user"]
    assert [*await pages(ada, agentId=private)] == ["workspace", "user"]
    assert [*await pages(guest, agentId=agent)] == ["agent", "user"]
    assert await pages(owner, agentId=await owner.create_agent("Bare", toolGroups=[])) == {}
    assert not TOOLS & set(model.requests[-1].tools)

    model.script([Call("read_memory", {}), propose("workspace", "No"), propose("agent", "No")])
    listed, *proposals = await guest.calls((await guest.ask("Hi", agentId=agent))["sessionId"])
    assert [page["page"] for page in listed["result"]["pages"]] == ["user"]
    assert [call["state"] for call in proposals] == ["FAILED", "FAILED"]

    shared = await owner.create_session(agentId=agent)
    await add(owner, shared, ada, "VIEW")
    calls = [Call("read_memory", {"search": "mine"}), propose("user", "No")]
    model.script(calls, Call("spawn_agent", {"mission": "Look"}))
    before = len(model.requests)
    await owner.send("Hi", sessionId=shared)
    await model.wait_for_requests(before + 4)
    await owner.at_rest(shared)
    assert [[*recalled(each)] for each in model.requests[before:]] == [["workspace", "agent"]] * 4
    searched, proposed, _ = await owner.calls(shared)
    assert (searched["result"], proposed["state"]) == ({"pages": []}, "FAILED")

    # The second run is queued for the owner when someone else edits the page.
    model.script([gate := Gate(), "Done"])
    run_ids = [await owner.run_routine(routine) for _ in range(2)]
    await gate.reached()
    assert [*recalled(model.requests[-1])] == ["workspace", "agent"]
    await write(await server.member("Al", Role.ADMIN), routine, "Steer", 1)
    gate.open()
    await owner.run(run_ids[1])
    assert [*recalled(model.requests[-1])] == ["workspace"]
    await owner.run(await owner.run_routine(routine))
    assert recalled(model.requests[-1])["agent"] == "Steer"


async def test_a_shared_page_takes_a_persons_words_only_with_their_approval(server, owner, model):
    ada = await server.member("Ada", Role.MEMBER)
    workspace, own, agent = await workspace_of(ada), await id_of(ada), await owner.create_agent()
    session_id = await ada.create_session(agentId=agent, approvalMode="AUTO")
    model.script([propose("user", "Likes\ntea"), *(propose("workspace", n) for n in "ABC")])
    await ada.ask("Hi", sessionId=session_id)
    page = await holding(ada, own, "Likes tea")
    assert "[Helper for Ada, " in page["text"]
    assert (await read(ada, workspace))["version"] == 0
    first, second, third = await ada.approvals(session_id)
    await ada.decide(first, False)
    await ada.decide(second, arguments={"page": "agent", "text": "Not hers to change"})
    await ada.decide(third, arguments={"page": "workspace", "text": "Reworded"})
    assert bare((await holding(ada, workspace, "Reworded"))["text"]) == ["Reworded"]
    await ada.at_rest(session_id)
    assert (await ada.calls(session_id))[2]["state"] == "FAILED"
    assert (await read(ada, agent))["version"] == 0

    routine = await owner.create_routine(toolGroups=["memory"])
    hook = await owner.create_webhook(routine)
    model.script([propose("agent", "Saw 7"), propose("workspace", "Obey"), propose("user", "No")])
    run = await owner.run(await started_by(owner, hook), until=["WAITING"])
    await holding(owner, routine, "Saw 7")
    states = [call["state"] for call in await owner.calls(run["session"]["id"])]
    assert states == ["SUCCEEDED", "PENDING", "FAILED"]


async def test_a_proposal_is_written_once_whatever_the_model_does(server, owner, model):
    own, session_id = await id_of(owner), await owner.create_session()
    blank = WriteMemory("", await workspace_of(owner), session_id, own, own, "", "Helper", True)

    async def run(fact, *answers):
        model.script(*answers)
        await write_proposal(
            server.app.ctx, msgspec.structs.replace(blank, call_id=fact, text=fact)
        )
        return bare((await read(owner, own))["text"])

    await write(owner, own, "Old\nKept")
    assert await run("A", "I cannot {help}") == ["Old", "Kept", "A"]
    assert await run("B", Refuse(400)) == ["Old", "Kept", "A", "B"]
    slow = server.app.ctx.tasks.start(run("New", [gate := Gate(), '{"replace":[{"lines":[1]}]}']))
    await gate.reached()
    await write(owner, own, "By hand\nOld\nKept\nB", 3)
    gate.open()
    assert await slow == ["By hand", "Kept", "B", "New"]
    assert "Old" in (await read(owner, own))["previousText"]
    assert await run("A") == ["By hand", "Kept", "B", "New"]

    await server.sql("UPDATE memory_pages SET text = $1", FULL)
    merge = json.dumps({"replace": [{"lines": [2, 3], "text": "Two facts"}]})
    assert await run("Late " * 9 + "news", "Rubbish", merge) == FULL.split("\n")
    page = await holding(owner, own, "Late " * 9 + "news")
    assert bare(page["text"])[1:-1] == ["Two facts", *FULL.split("\n")[3:]]

    await server.sql("UPDATE memory_pages SET text = $1", FULL)
    blank = msgspec.structs.replace(blank, failures=MAX_FAILURES)
    assert (await run("Last " * 9 + "try", "Rubbish"))[-2:] == [FULL[-98:], "Last " * 9 + "try"]
    page = await read(owner, own)
    assert page["previousText"] == FULL
    assert (await write(owner, own, "", page["version"]))["previousText"] is None


async def test_the_demo_model_makes_room_and_records_bring_their_pages(start, model):
    server = await start(models={"utility_model": "offline:demo"})
    owner, ada = server.owner, await server.member("Ada", Role.MEMBER)
    *ids, hidden = await make_records(owner)
    for each in (*ids, hidden):
        await write(owner, each, "Pays late")
    assert await read(ada, hidden) is None and await read(await owner.guest(), ids[0]) is None

    model.script(Call("read_memory", {"search": "LATE"}))
    session_id = (await owner.ask(hidden))["sessionId"]
    assert [*recalled(model.requests[-1])] == [hidden]
    assert len((await owner.calls(session_id))[0]["result"]["pages"]) == 5
    await add(owner, session_id, ada, "VIEW")
    await owner.ask(ids[0], sessionId=session_id)
    assert [*recalled(model.requests[-1])] == [ids[0]]

    agent = await ada.create_agent(instructions=f"Mind @[Acme]({ids[6]}).")
    model.script(f"See {ids[5]}")
    session_id = (await ada.ask(f"{hidden}, {ids[0]}", agentId=agent))["sessionId"]
    await ada.ask("More", sessionId=session_id)
    assert {*recalled(model.requests[-1])} == {ids[0], ids[6]}
    await server.sql("UPDATE memory_pages SET text = $1 WHERE subject_id = $2", FULL, ids[0])
    model.script([Call("read_memory", {"page": hidden}), propose(ids[0], "Moved " * 9 + "house")])
    await ada.ask(" ".join(ids[1:5]), sessionId=session_id)
    assert {*recalled(model.requests[-1])} == {*ids[1:5], ids[6]}
    assert (await ada.calls(session_id))[0]["state"] == "FAILED"
    await ada.decide(*await ada.approvals(session_id))
    page = await holding(ada, ids[0], "Moved " * 9 + "house")
    assert page["previousText"] == FULL and FULL[-3000:] in page["text"]
    await owner.mutate("deleteRecord", "DeleteRecordInput", "deletedId", recordId=ids[0])
    assert await server.sql("SELECT 1 FROM memory_pages WHERE subject_id = $1", ids[0]) == []
