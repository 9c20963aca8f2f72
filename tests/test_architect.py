"""Architect mode: switching, reading and proposing setups, and drafts of object types."""

import json

import asyncpg

from infra.model_settings import DEMO_MODEL
from models.people import Role
from services.workspaces import create_workspace
from tests.support.client import eventually, refused
from tests.support.model_server import Call
from tests.support.routines import YEARLY, call, read_routine, set_active, set_schedule
from tests.support.team import add

SETUPS, DRAFTS = {"get_agents", "upsert_agent"}, {"change_draft", "read_draft"}
ALL = {"set_work_mode"} | SETUPS | DRAFTS
DRAFT = """revision problem samples { key typeKey values }
  types { key change live { version } attributes { change discardsValues attribute { key } } }"""
EVENTS = """subscription($id: ID!) { sessionEvents(sessionId: $id, afterSeq: 0) {
  __typename seq ... on MessageStored { message { id } }
  ... on SchemaDraftChanged { action typeKey sampleKey } } }"""
NAME = {"key": "name", "type": "TEXT"}


class Chat:
    """A session in architect mode, whose model makes the calls that it is given."""

    def __init__(self, client, model, session_id):
        self.client, self.model, self.id = client, model, session_id

    @staticmethod
    async def open(client, model, **input):
        return Chat(client, model, await client.create_session(workMode="ARCHITECT", **input))

    async def call(self, tool, /, **arguments):
        self.model.script([Call(tool, arguments)])
        await self.client.ask("Go", sessionId=self.id)
        return await self.last()

    async def last(self):
        return (await self.client.calls(self.id))[-1]

    async def result(self, tool, /, **arguments):
        made = await self.call(tool, **arguments)
        assert made["state"] == "SUCCEEDED", made
        return made["result"]

    async def refusal(self, tool, /, **arguments):
        made = await self.call(tool, **arguments)
        assert (made["state"], await self.client.approvals(self.id)) == ("FAILED", [])
        return made["result"]

    async def card(self):
        session = await self.client.session(self.id, "openApprovals { id preview }")
        (approval,) = session["openApprovals"]
        return approval

    async def propose(self, **arguments):
        made = await self.call("upsert_agent", **arguments)
        assert made["state"] != "FAILED", made
        return (await self.card())["preview"]

    async def approve(self, **input):
        await self.client.decide((await self.card())["id"], **input)
        await self.client.at_rest(self.id)
        return (await self.last())["result"]


async def names(client, field):
    listed = await client.query(f"{{ {field} {{ nodes {{ name }} }} }}")
    return [each["name"] for each in listed["nodes"]]


def read_draft(client, session_id):
    return client.query(
        f"query($id: ID!) {{ schemaDraft(sessionId: $id) {{ {DRAFT} }} }}", id=session_id
    )


def publish(client, session_id, **input):
    selection = "objectTypes { key version } records { id title values }"
    return client.mutate(
        "publishSchemaDraft", "SchemaDraftInput", selection, sessionId=session_id, **input
    )


def discard(client, session_id):
    return client.mutate(
        "discardSchemaDraft", "SchemaDraftInput", "session { id }", sessionId=session_id
    )


async def test_who_is_offered_what_in_each_mode(server, owner, model):
    ada, guest = await server.member("Ada", Role.MEMBER), await owner.guest()

    async def offered(client, **input):
        await client.ask("Hello", **input)
        request = model.requests[-1]
        tools = ALL & set(request.tools)
        assert ("in architect mode" in str(request.messages)) == ("get_agents" in tools)
        return tools

    assert (await offered(guest), await offered(ada)) == (set(), {"set_work_mode"})
    assert (await refused(guest.create_session(workMode="ARCHITECT"))).code == "FORBIDDEN"
    run = await owner.run(await owner.run_routine(await owner.create_routine()))
    assert not ALL & set(model.requests[-1].tools)
    in_a_run = owner.update_session(run["session"]["id"], workMode="ARCHITECT")
    assert (await refused(in_a_run)).code == "VALIDATION_FAILED"

    chat = Chat(ada, model, await ada.create_session(approvalMode="AUTO"))
    assert "already" in await chat.refusal("set_work_mode", mode="EXECUTE")
    assert "no such tool" in await chat.refusal("get_agents")
    await chat.call("set_work_mode", mode="ARCHITECT")
    assert await ada.session(chat.id, "workMode") == {"workMode": "EXECUTE"}
    assert await chat.approve() == {"workMode": "ARCHITECT"}
    assert ALL & set(model.requests[-1].tools) == ALL - DRAFTS

    parent = await Chat.open(owner, model, agentId=await owner.create_agent())
    model.script(
        [Call("spawn_agent", {"mission": "Look", "context": "fork"})], [Call("get_agents", {})]
    )
    seen = len(model.requests)
    await owner.ask("Delegate", sessionId=parent.id)
    await model.wait_for_requests(seen + 4)
    asking, forked, refusing, _ = model.requests[seen:]
    assert (forked.tools, forked.messages[0]) == (asking.tools, asking.messages[0])
    assert "A sub-agent cannot" in refusing.results[-1][1]
    await owner.at_rest(parent.id)

    selection = "session { id workMode }"
    fork = (await ada.mutate("forkSession", "ForkSessionInput", selection, sessionId=chat.id))[
        "session"
    ]
    assert fork["workMode"] == "ARCHITECT"
    await ada.update_session(fork["id"], workMode=None)
    listed = await ada.query("{ sessions(filter: {workMode: ARCHITECT}) { nodes { id } } }")
    assert listed["nodes"] == [{"id": chat.id}]

    await add(ada, chat.id, guest)
    await add(ada, chat.id, owner)
    await ada.update_session(chat.id, mode="ASSISTANT")
    assert await offered(guest, sessionId=chat.id) == set()
    assert await offered(owner, sessionId=chat.id) == SETUPS | DRAFTS

    await chat.propose(kind="ROUTINE", name="Late")
    await server.sql("UPDATE members SET role = 'GUEST' WHERE name = 'Ada'")
    assert "no longer granted" in await chat.approve()
    assert await names(owner, "routines") == ["Digest"]


async def test_a_setup_is_read_proposed_and_applied(server, owner, model, host):
    ada = await server.member("Ada", Role.MEMBER)
    await host.register(owner, "look_up", "READ")
    hidden = await ada.create_routine("Hidden", visibility="PRIVATE")
    chat = await Chat.open(owner, model, approvalMode="AUTO")
    for arguments, cause in [
        ({"model": "nobody:x"}, "`model`"),
        ({"toolGroups": ["magic"]}, "no tool group"),
        ({"schedule": {"cron": "soon"}}, "`cron`"),
        ({"triggers": [{"type": "WEBHOOK", "settings": {"a": 1}}]}, "`settings`"),
        ({"status": "ACTIVE"}, "'status'"),
        ({"maxOutputTokens": 2**31}, "maximum"),
        ({"definitionId": hidden}, "`revision`"),
        ({"definitionId": hidden, "revision": "x"}, "no such routine"),
    ]:
        assert cause in await chat.refusal("upsert_agent", kind="ROUTINE", **arguments)
    assert "no such" in await chat.refusal("get_agents", definitionId=hidden)

    card = await chat.propose(kind="AGENT", name="Guide", hideToolDetails=True)
    assert {"host", "memory"} <= set(card["setup"]["toolGroups"])
    assert (await names(owner, "agents"), server.app.ctx.hiding) == ([], set())
    agent = await chat.approve(arguments={"kind": "AGENT", "name": "Scout"})
    assert (agent["name"], agent["on"], agent["created"]) == ("Scout", False, True)
    assert "this name" in await chat.refusal("upsert_agent", kind="AGENT", name="scout")
    await chat.propose(templateId="ticket-triage")
    assert "`model`" in await chat.approve(arguments={"kind": "ROUTINE", "model": "nobody:x"})

    filter = {"match": "AND", "rules": [{"attribute": "a", "operator": "IS_SET", "value": None}]}
    trigger = {"type": "WEBHOOK", "settings": None, "filter": filter, "continuationKey": None}
    card = await chat.propose(
        kind="ROUTINE", name="Watch", schedule={"cron": YEARLY}, triggers=[trigger]
    )
    setup = card.pop("setup")
    assert card == {
        "action": "CREATE",
        "kind": "ROUTINE",
        "definitionId": None,
        "on": False,
        "takesOver": False,
        "changes": [],
    }
    assert (setup["toolGroups"], setup["triggers"]) == ([], [trigger | {"triggerId": None}])
    made = await chat.approve()
    routine_id = made["definitionId"]
    assert await names(owner, "routines") == ["Watch"]
    # Recovery repeats only a call that was started as a read.
    started = "SELECT DISTINCT risk FROM tool_calls WHERE name = $1 AND started_at IS NOT NULL"
    assert await server.sql(started, "upsert_agent") == [("WRITE",)]
    read = await chat.result("get_agents", definitionId=routine_id)
    assert (read["revision"], read["on"], read["switchedOn"]) == (made["revision"], False, [])

    await set_active(owner, routine_id, True)
    read = await chat.result("get_agents", definitionId=routine_id)
    (hook,) = (await read_routine(owner, routine_id, "triggers { webhookUrl }"))["triggers"]
    await call(owner, hook, {"marker": "from a caller"})
    assert await chat.result("get_agents", definitionId=routine_id) == read
    overview = await chat.result("get_agents")
    assert [each["revision"] for each in overview["routines"]["items"]] == [read["revision"]]
    assert "look_up" in str(overview["toolGroups"]) and "WEBHOOK" in str(overview["triggerTypes"])
    assert "://" not in json.dumps([overview["toolGroups"], read])

    # Another editor sends back all that was read, which leaves the triggers with their author.
    other = await Chat.open(await server.member("Al", Role.ADMIN), model)
    same = {"definitionId": routine_id, "revision": read["revision"], **read["setup"]}
    assert "nothing to apply" in await other.refusal("upsert_agent", **same)
    card = await other.propose(**same | {"name": "Guard"})
    assert card["changes"] == [{"field": "name", "before": "Watch", "after": "Guard"}]
    assert (card["on"], card["takesOver"]) == (True, False)
    await set_schedule(owner, routine_id, "0 0 2 1 *")
    assert "has changed" in await other.approve()
    assert "has changed" in await other.refusal("upsert_agent", **same | {"name": "Guard"})

    revision = (await other.result("get_agents", definitionId=routine_id))["revision"]
    card = await other.propose(definitionId=routine_id, revision=revision, maxSteps=3)
    assert card["changes"] == [{"field": "maxSteps", "before": 25, "after": 3}]
    assert card["takesOver"] and (await other.approve())["on"]
    theirs = await Chat.open(ada, model)
    assert not (await theirs.result("get_agents", definitionId=routine_id))["canEdit"]
    assert "definitions:edit" in await theirs.refusal("upsert_agent", **same)


async def test_a_kill_leaves_a_setup_whole_or_absent_and_repeats_neither(
    spawn, database_url, model
):
    """One kill finds a call whose setup has been committed, and one that is halfway through."""
    server, db = await spawn(), await asyncpg.connect(database_url)
    owner, parts = server.owner, {"schedule": {"cron": YEARLY}, "triggers": [{"type": "WEBHOOK"}]}
    chats = [await Chat.open(owner, model) for _ in range(2)]
    for chat, name in zip(chats, ("Whole", "Halfway"), strict=True):
        await chat.propose(kind="ROUTINE", name=name, **parts)
    stalled = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
    await db.execute("""
        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_sleep(60); RETURN NEW; END';
        CREATE TRIGGER stall BEFORE UPDATE ON tool_calls FOR EACH ROW
            WHEN (NEW.state = 'SUCCEEDED') EXECUTE FUNCTION stall()
    """)
    await owner.decide((await chats[0].card())["id"])
    await eventually(lambda: db.fetchval(f"SELECT count(*) = 1 {stalled}"))
    await db.execute("""CREATE TRIGGER stall BEFORE INSERT ON triggers FOR EACH ROW
        WHEN (NEW.type = 'WEBHOOK') EXECUTE FUNCTION stall()""")
    await owner.decide((await chats[1].card())["id"])
    await eventually(lambda: db.fetchval(f"SELECT count(*) = 2 {stalled}"))
    await server.end()
    await db.execute(f"SELECT pg_terminate_backend(pid) {stalled}; DROP FUNCTION stall CASCADE")
    await db.close()

    await server.start()
    for chat in chats:
        turn = (await owner.at_rest(chat.id))["lastTurn"]
        assert (turn["outcome"], (await chat.last())["state"]) == ("COMPLETED", "UNKNOWN")
    made = await owner.query("{ routines { nodes { name schedule { cron } triggers { type } } } }")
    assert made["nodes"] == [{"name": "Whole", **parts}]


async def test_a_draft_is_real_only_once_it_is_published(server, owner, model):
    async def change_type(field, **input):
        kind = f"{field[0].upper()}{field[1:]}Input"
        await owner.mutate(field, kind, "__typename", **input)

    async def live():
        return [each["key"] for each in await owner.query("{ objectTypes { key } }")]

    size = {"key": "size", "type": "NUMBER"}
    await change_type("createObjectType", key="company", name="Company", attributes=[NAME, size])
    await change_type("createObjectType", key="old", name="Old", attributes=[NAME])
    await change_type("createRecord", type="company", values={"name": "First", "size": 3})
    chat = await Chat.open(owner, model)
    company = {"key": "company", "attributes": [NAME, {"key": "since", "type": "DATE"}]}
    deal = {
        "key": "deal",
        "attributes": [NAME, {"key": "of", "type": "RECORD", "target": "company"}],
    }
    samples = [
        {"key": "acme", "type": "company", "values": {"name": "Acme", "since": "3 May 2001"}},
        {"key": "big", "type": "deal", "values": {"name": "Big", "of": "acme"}},
    ]
    for arguments, cause in [
        ({"types": [company]}, "`discardValues`"),
        ({"removeTypes": ["company"]}, "has records"),
        ({"removeTypes": ["nothing"]}, "`removeTypes`"),
        ({"types": [deal], "removeTypes": ["company"]}, "Type `deal`"),
        ({"types": [deal], "samples": samples[1:]}, "Sample `big`: `values.of`"),
    ]:
        assert cause in await chat.refusal("change_draft", **arguments)
    assert await read_draft(owner, chat.id) is None

    company["discardValues"] = ["size"]
    whole = {"types": [deal, company], "removeTypes": ["old"], "samples": samples}
    await chat.result("change_draft", **whole)
    await chat.result("change_draft", **whole)
    draft = await read_draft(owner, chat.id)
    changes = {each["key"]: each["change"] for each in draft["types"]}
    assert changes == {"company": "CHANGED", "deal": "ADDED", "old": "REMOVED"}
    assert [
        (each["attribute"]["key"], each["change"], each["discardsValues"])
        for each in draft["types"][0]["attributes"]
    ] == [("name", "UNCHANGED", False), ("since", "ADDED", False), ("size", "REMOVED", True)]
    assert draft["samples"][0]["values"] == {"name": "Acme", "since": "2001-05-03"}
    assert await live() == ["company", "old"]

    ada, admin = await server.member("Ada", Role.MEMBER), await server.member("Al", Role.ADMIN)
    stranger = owner.using(key=(await create_workspace(server.db, "Other", "Oz"))[1])
    for outsider in (admin, stranger):
        assert await read_draft(outsider, chat.id) is None
        assert (await refused(publish(outsider, chat.id))).code == "NOT_FOUND"
        assert (await refused(discard(outsider, chat.id))).code == "NOT_FOUND"
    for client, role in ((ada, "ASK"), (admin, "VIEW")):
        await add(owner, chat.id, client, role)
        assert (await refused(publish(client, chat.id))).code == "FORBIDDEN"
        assert (await refused(discard(client, chat.id))).code == "FORBIDDEN"
        assert await read_draft(client, chat.id) == draft
    await owner.update_session(chat.id, mode="ASSISTANT")

    await change_type("updateObjectType", type="company", name="Firm")
    assert (await refused(publish(owner, chat.id))).code == "CONFLICT"
    assert "`company` has changed" in (await chat.result("read_draft"))["problem"]
    await chat.result("change_draft", types=[company])
    assert (
        await refused(publish(owner, chat.id, expectedRevision=draft["revision"]))
    ).code == "CONFLICT"
    lost = {"key": "lost", "type": "deal", "values": {"of": "rec_1"}}
    await chat.result("change_draft", samples=[lost])
    assert (await refused(publish(owner, chat.id))).code == "VALIDATION_FAILED"
    assert await live() == ["company", "old"]
    await chat.result("change_draft", removeSamples=["lost"])

    revision = (await read_draft(owner, chat.id))["revision"]
    published = await publish(owner, chat.id, expectedRevision=revision)
    acme, big = published["records"]
    assert (big["values"], await live()) == ({"name": "Big", "of": acme["id"]}, ["company", "deal"])
    assert (await refused(publish(owner, chat.id))).code == "NOT_FOUND"

    spare = [{"key": "spare", "attributes": [NAME]}]
    await chat.result("change_draft", types=spare)
    await chat.result("change_draft", revertTypes=["spare"])
    assert "no draft" in await chat.result("read_draft")
    await chat.result("change_draft", types=spare)
    await discard(owner, chat.id)
    assert (await read_draft(owner, chat.id), await live()) == (None, ["company", "deal"])
    async with owner.subscribe(EVENTS, id=chat.id) as stream:
        await stream.until("UpToDate")
    told = [
        " ".join(filter(None, (each["action"], each["typeKey"], each["sampleKey"])))
        for each in stream.stored
        if "action" in each
    ]
    assert told == [
        *("REMOVE_TYPE old", "ADD_TYPE deal", "CHANGE_TYPE company"),
        *("PUT_SAMPLE company acme", "PUT_SAMPLE deal big", "CHANGE_TYPE company"),
        *("PUT_SAMPLE deal lost", "REMOVE_SAMPLE deal lost", "PUBLISH"),
        *("ADD_TYPE spare", "REVERT_TYPE spare", "ADD_TYPE spare", "DISCARD"),
    ]


async def test_the_demo_model_switches_proposes_and_drafts(owner, model):
    chat = Chat(owner, model, await owner.create_session(model=DEMO_MODEL))
    await owner.ask("Be my architect", sessionId=chat.id)
    await chat.approve()
    await owner.ask("A routine and a draft, please", sessionId=chat.id)
    assert (await chat.card())["preview"]["setup"]["schedule"]["cron"] == "0 8 * * 1-5"
    await chat.approve()
    assert await names(owner, "routines") == ["Morning digest"]
    assert [each["title"] for each in (await publish(owner, chat.id))["records"]] == ["Acme"]
