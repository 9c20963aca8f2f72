"""The examples of the pages about conversations."""

import json
import re

from models.people import Role
from services.search import indexing
from tests.manual.pages import claims
from tests.support import compaction
from tests.support.client import eventually
from tests.support.files import upload
from tests.support.inbox import jobs_done
from tests.support.model_server import DEFAULT_ANSWER, Call
from tests.support.team import id_of
from tests.test_docs import ROOT, operations
from tests.test_email import SENDER, mailbox, smtp  # noqa: F401


@claims("search-and-export", "forks", "compaction")
async def test_a_chat_is_searched_moved_forked_and_compacted(guide, server, owner, tmp_path):
    session_id = (await owner.ask("Plans for spring"))["sessionId"]
    await owner.update_session(session_id, title="Plans")

    page = guide("search-and-export")
    await indexing.catch_up(server.db)
    (hit,) = (await page.run(owner, "searchMessages", query="spring"))["nodes"]
    assert hit["session"]["id"] == session_id
    (listed,) = (await page.run(owner, "overview"))["nodes"]
    assert listed["overview"]["firstMessagePreview"] == "Plans for spring"
    moved = await page.shell("/exports/", cwd=tmp_path, KEY=owner.key, URL=owner.url, ID=session_id)
    (copy,) = set(re.findall(r"ses_\w+", moved))
    assert copy != session_id
    assert await owner.transcript(copy) == await owner.transcript(session_id)
    shown = json.loads(page.take("antiphon.session", language="json"))
    async with owner.http.post(
        f"{owner.url}/imports/sessions", json=shown, headers=owner.headers
    ) as response:
        assert await owner.transcript(re.search(r"ses_\w+", await response.text())[0]) == ["Hi"]

    page = guide("forks")
    fork = (await page.run(owner, "forkSession", id=session_id))["session"]
    assert fork["forkedFrom"] == {"id": session_id}
    async with owner.subscribe(page.take("aside"), id=session_id) as stream:
        assert "".join(piece["text"] for piece in await stream.rest()) == DEFAULT_ANSWER

    page = guide("compaction")
    (step,) = await compaction.step_ids(owner, session_id)
    assert "Plans for spring" in str(await page.run(owner, "modelInput", messageId=step))
    await page.run(owner, "compactSession", sessionId=session_id)
    assert (await compaction.finished(owner, session_id))["outcome"] == "COMPACTED"


@claims("attachments:graphql", "attachments:sh", "sandbox:graphql")
async def test_a_file_is_uploaded_sent_and_looked_up(guide, owner, tmp_path):
    page = guide("attachments")
    kinds = await page.run(owner, "acceptedFileTypes")
    assert "application/pdf" in [kind["mediaType"] for kind in kinds]
    (tmp_path / "report.txt").write_text("Sales rose.")
    swap = {"localhost:8000": owner.url, "report.pdf": "report.txt"}
    file_id = json.loads(await page.shell("curl", swap, cwd=tmp_path, KEY=owner.key))["id"]
    sent = await page.run(owner, "sendMessage", fileId=file_id)
    assert "report.txt" in [part.get("name") for part in sent["message"]["parts"]]

    page = guide("sandbox")
    assert (await page.run(owner, "createAgent"))["agent"]["id"]
    file_id = (await upload(owner, "totals.txt", "3 rows"))["id"]
    assert (await page.run(owner, "node", fileId=file_id))["name"] == "totals.txt"


@claims("shared-sessions", "presence-and-recaps", "inbox")
async def test_a_session_is_shared_recapped_and_read(guide, start, smtp):  # noqa: F811
    server = await start(smtp_url=f"smtp://{await smtp()}?tls=off", smtp_from=SENDER)
    owner, ada = server.owner, await server.member("Ada", Role.MEMBER)
    page = guide("shared-sessions")
    session_id = (await page.run(owner, "createSession", ada=await id_of(ada)))["session"]["id"]
    (shared,) = (await page.run(ada, "SHARED_WITH_ME"))["nodes"]
    assert (shared["id"], shared["invitation"]["note"]) == (session_id, "About the launch")
    await owner.send("We launch on Monday.", sessionId=session_id)

    page = guide("presence-and-recaps")
    async with owner.subscribe(page.take("presenceChanged"), sessionId=session_id) as stream:
        await stream.next()
        await page.run(ada, "setTyping", sessionId=session_id)
        while not any(person["typing"] for person in (await stream.next())["people"]):
            pass
    assert (await page.run(ada, "Recap", sessionId=session_id))["recap"]["text"]
    commands = (await page.run(owner, "Commands", sessionId=session_id))["commands"]
    assert "recap" in [command["name"] for command in commands]

    page = guide("inbox")
    await owner.at_rest(session_id)
    await jobs_done(server)
    async with ada.subscribe(page.take("inboxChanged")) as stream:
        assert (await stream.next())["inbox"]["unreadNotificationCount"] >= 1
    viewer, sessions = await page.run(ada, "notifications(")
    assert [each["id"] for each in sessions["nodes"]] == [session_id]
    read = await page.run(ada, "markSessionRead", sessionId=session_id)
    assert not read["session"]["unread"]
    notice = viewer["inbox"]["notifications"]["nodes"][0]
    one, rest = await page.run(ada, "markNotificationRead", id=notice["id"])
    assert one["notification"]["readAt"] and rest["inbox"]["unreadNotificationCount"] == 0
    address, _ = await page.run(ada, "setNotificationEmail")
    assert address["notificationSettings"]["emailAddress"] == "you@example.com"


@claims("sub-agents")
async def test_sub_agents_are_listed(guide, owner, model):
    model.script(Call("spawn_agent", {"mission": "Count the rivers."}))
    parent = (await owner.ask("Go", agentId=await owner.create_agent()))["sessionId"]
    query = guide("sub-agents").take("parentId")

    async def answered():
        children = (await owner.query(query, id=parent))["nodes"]
        return [each["lastTurn"] for each in children] == [{"text": DEFAULT_ANSWER}]

    await eventually(answered)


@claims("subjects")
async def test_a_session_is_about_a_record(guide, owner, model):
    make, *_ = operations(ROOT / "docs" / "records.md")
    record_id = (await owner.raw(make))["data"]["upsertRecord"]["record"]["id"]
    page = guide("subjects")
    session = (await page.run(owner, "createSession", recordId=record_id))["session"]
    assert session["subject"] == {"title": "Acme renewal"}
    listed = await page.run(owner, "sessions(", recordId=record_id)
    assert [each["id"] for each in listed["nodes"]] == [session["id"]]
    model.script(Call("read_record", {"recordId": record_id}))
    await owner.ask("Is it won?", sessionId=session["id"])
    overview = (await page.run(owner, "overview", sessionId=session["id"]))["overview"]
    assert [each["id"] for each in overview["records"]["nodes"]] == [record_id]
    made = await owner.mutate("recap", "RecapInput", "recap { id }", sessionId=session["id"])
    attached = await page.run(owner, "attachRecap", recapId=made["recap"]["id"])
    assert attached["recap"]["comment"]["recordId"] == record_id
    picks = (await page.run(owner, "picks", recordId=record_id))["message"]["picks"]
    assert [pick["unsaved"] for pick in picks] == [False, True]


@claims("documents", "memory", "skills")
async def test_documents_memory_and_skills_are_kept(guide, owner):
    page = guide("documents")
    made = (await page.run(owner, "createDocument"))["document"]
    assert (await page.run(owner, "updateDocument", id=made["id"]))["document"]["version"] == 2
    assert [each["id"] for each in (await page.run(owner, "search"))["nodes"]] == [made["id"]]

    page, me = guide("memory"), await id_of(owner)
    await page.run(owner, "updateMemoryPage", id=me)
    mine, found = await page.run(owner, "memoryPages", id=me)
    assert mine["text"] == found["nodes"][0]["text"] and mine["text"].startswith("Likes tea")

    page = guide("skills")
    refunds = (await page.run(owner, "createSkill"))["skill"]
    text = refunds["latest"]["text"].replace("name: refunds", "name: tone")
    tone = (await owner.mutate("createSkill", "CreateSkillInput", "skill { id }", text=text))[
        "skill"
    ]
    await owner.mutate(
        "updateSkill", "UpdateSkillInput", "skill { id }", skillId=tone["id"], text=f"{text} Smile."
    )
    ids = {"agentId": await owner.create_agent(), "refunds": refunds["id"], "tone": tone["id"]}
    held = (await page.run(owner, "updateAgent", **ids))["agent"]["skills"]
    assert {each["skill"]["name"]: each["runVersion"] for each in held} == {"refunds": 1, "tone": 2}


@claims("errors")
async def test_the_error_is_the_one_shown(guide, owner):
    shown = json.loads(guide("errors").take("errors", language="json"))
    answer = await owner.raw('mutation { sendMessage(input: {text: " "}) { afterSeq } }')
    assert answer["data"] == shown["data"]
    assert answer["errors"][0] == answer["errors"][0] | shown["errors"][0]
