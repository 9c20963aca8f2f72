"""A workspace in which one member, the holder, has one of everything."""

from dataclasses import dataclass, field
from datetime import timedelta

from models.base import now
from models.people import Role
from tests.access import tool_world
from tests.access.rules import MANAGERS, READERS
from tests.support import compaction, files, identity, rewriting, sharing
from tests.support.children import children, delegate, idle
from tests.support.identity import backend_of
from tests.support.model_server import Call, Refuse, Think
from tests.support.oversight import owner_elsewhere
from tests.support.routines import delete_routine, started_by
from tests.support.team import id_of


@dataclass
class World:
    clients: dict
    ids: dict = field(default_factory=dict)  # the holder's things, by their name in rules.txt
    own: dict = field(default_factory=dict)  # what `$own_...` means, by caller and name
    literals: dict = field(default_factory=dict)  # values for rules.txt that are no ids
    secrets: dict = field(default_factory=dict)  # a text, and the strangers who may read it
    sealed: set = field(default_factory=set)  # texts that nobody reads back

    def seal(self, text):
        self.sealed.add(text)
        return text

    def secret(self, text, readers=()):
        self.secrets[text] = readers
        return text

    def mark(self, what, readers=()):
        """A text that the holder must be able to read back, and no stranger but `readers`."""
        return self.secret(f"private-{what}", readers)


async def make(client, field, selection, **input):
    """The one thing that a mutation returns."""
    made = await client.mutate(field, f"{field[0].upper()}{field[1:]}Input", selection, **input)
    return made.popitem()[1]


async def build_world(server, model, host, receiver, issuer, slack):
    owner = server.owner
    world = World(
        {
            "holder": await server.member("Holder", Role.OWNER),
            "partner": await server.member("Partner", Role.MEMBER),
            "auditor": await server.member("Auditor", Role.MEMBER),
            "member": await server.member("Member", Role.MEMBER),
            "guest": await owner.guest(),
            "outside": await owner_elsewhere(server),
            "key": await backend_of(owner),
            "owner": owner,
            "nobody": owner.using(),
        }
    )
    world.clients["nobody"].headers = {}
    world.literals = {
        "url": receiver.url,
        "issuer_url": issuer.url,
        "yesterday": (now() - timedelta(days=1)).isoformat(),
        "first_day": str(now().date() - timedelta(days=1)),
        "last_day": str(now().date() + timedelta(days=1)),
    }
    holder = world.clients["holder"]
    await _add_people(world, holder, issuer)
    await _add_definitions(world, holder)
    await tool_world.add_records(world, holder)
    await tool_world.add_knowledge(world, holder)
    await tool_world.add_secrets(world, holder)
    await tool_world.add_connectors(world, holder, server)
    await _add_sessions(world, holder, model)
    await tool_world.add_tool_sessions(world, holder, model)
    await _add_long_session(world, holder, model)
    await _add_runs(world, holder, model)
    await tool_world.add_record_run(world, holder, model)
    await _add_integrations(world, holder, model, host, receiver)
    await tool_world.add_installation(world, holder, slack)
    await _add_callers_own(world)
    return world


async def _add_people(world, holder, issuer):
    ids, clients = world.ids, world.clients
    for name in ("holder", "partner"):
        ids[name] = await id_of(clients[name])
    for client in (clients["outside"], holder):
        renamed = await make(client, "updateWorkspace", "workspace { id }", name="Ours")
    ids["workspace"] = renamed["id"]
    ids["api_key"] = (await identity.keys_of(holder, ids["holder"]))[0]["id"]
    ids["role"] = await identity.define(holder, "Unused", "chat")
    ids["auditor_role"] = await identity.define(holder, "Auditor", "audit")
    auditor_id = await id_of(clients["auditor"])
    await identity.change(holder, auditor_id, customRoleId=ids["auditor_role"])
    ids["issuer"] = await issuer.trusted_by(holder)
    budget = {"scope": "MEMBER", "unit": "TOKENS", "period": "DAY", "limit": 10**9}
    made = await make(holder, "setBudget", "budget { id }", memberId=ids["holder"], **budget)
    ids["budget"] = made["id"]
    await make(holder, "setRetention", "quietDays", quietDays=365)
    log = await clients["auditor"].query("{ auditLog { nodes { id } } }")
    ids["audit_entry"] = log["nodes"][0]["id"]


async def _add_definitions(world, holder):
    ids, mark = world.ids, world.mark
    ids["agent"] = await holder.create_agent(
        mark("agent-name"),
        instructions=mark("agent-instructions"),
        visibility="PRIVATE",
        toolGroups=["orchestration"],
    )
    ids["routine"] = await holder.create_routine(
        mark("routine-name"), instructions=mark("routine-instructions"), visibility="PRIVATE"
    )
    ids["open_agent"] = await holder.create_agent("Open", instructions=mark("prompt", READERS))
    ids["open_routine"] = await holder.create_routine(mark("open-routine", READERS))
    ids["shown_routine"] = await holder.create_routine(
        mark("shown-routine", ["member"]), visibility="PRIVATE"
    )
    ids["deleted_routine"] = await holder.create_routine("Deleted", visibility="PRIVATE")
    await delete_routine(holder, ids["deleted_routine"])
    await sharing.share(holder, ids["agent"], "USE", ids["partner"])
    await sharing.share(holder, ids["shown_routine"], "VIEW", await id_of(world.clients["member"]))


async def _add_sessions(world, holder, model):
    ids, mark = world.ids, world.mark
    ids["session"] = await holder.create_session(
        agentId=ids["agent"],
        title=mark("title"),
        purpose=mark("purpose"),
        metadata={"note": mark("metadata")},
        context=[{"key": "page", "value": mark("context")}],
        invitations=[{"memberId": ids["partner"], "role": "ASK"}],
        isSpace=True,
        subjectId=ids["record"],
    )
    tab = {
        "browserTools": [
            {"name": "pick", "description": "Picks.", "inputSchema": {"type": "object"}}
        ],
        "clientId": "tab",
    }
    await holder.ask("artifact plan", sessionId=ids["session"], model="offline:demo")
    model.script(
        [
            Think(mark("reasoning")),
            mark("answer"),
            Call("pick", {"row": mark("arguments")}),
            Call("ask_questions", {"questions": [{"id": "why", "text": mark("question")}]}),
        ]
    )
    await holder.ask(mark("message"), sessionId=ids["session"], model="openai:test-model", **tab)
    found = await holder.session(
        ids["session"],
        """questions: openQuestions { id } browser_call: openBrowserCalls { id }
        artifacts { nodes { id } } messages { nodes { id } }""",
    )
    found["artifact"] = found.pop("artifacts")["nodes"]
    found["message"] = found.pop("messages")["nodes"]
    found["call"] = await holder.calls(ids["session"])
    ids |= {name: rows[-1]["id"] for name, rows in found.items()}
    model.script(mark("recap"))
    made = await make(holder, "recap", "recap { id }", sessionId=ids["session"], scope="EVERYTHING")
    ids["recap"] = made["id"]

    parked = await holder.ask("approval", model="offline:demo")
    (ids["approval"],) = await holder.approvals(parked["sessionId"])
    model.script(Refuse(400))
    failed = await holder.ask("First", clientMessageId="first", model="openai:test-model")
    ids["turn"], ids["failed_session"] = failed["id"], failed["sessionId"]

    invitation = {"memberId": ids["holder"], "role": "VIEW", "note": mark("note")}
    await world.clients["partner"].create_session(invitations=[invitation])
    viewer = await holder.query("{ viewer { inbox { id notifications { nodes { id } } } } }")
    ids["inbox"] = viewer["inbox"]["id"]
    ids["notification"] = viewer["inbox"]["notifications"]["nodes"][0]["id"]


async def _add_long_session(world, holder, model):
    ids, mark = world.ids, world.mark
    for name in ("file", "unsent_file"):
        upload = await files.upload(holder, mark(f"{name}-name"), mark(f"{name}-text"))
        ids[name] = upload["id"]
    model.script([delegate(mark("mission"))], mark("report"), mark("conclusion"), mark("summary"))
    turn = await holder.ask(mark("opening"), agentId=ids["agent"], fileIds=[ids["file"]])
    session_id = ids["long_session"] = turn["sessionId"]
    await idle(holder, session_id)
    await compaction.compact(holder, session_id)
    ids["opening"], *_, ids["step"] = await rewriting.message_ids(holder, session_id)
    ids["child"] = (await children(holder, session_id))[0]["id"]
    aside = {"question": mark("aside-question"), "answer": mark("aside-answer")}
    ids["fork"] = await rewriting.fork(holder, session_id, aside=aside)
    await holder.update_session(ids["fork"], mode="DISCUSSION")
    ids["post"] = (await holder.send(mark("post"), sessionId=ids["fork"]))["message"]["id"]


async def _add_runs(world, holder, model):
    ids, mark = world.ids, world.mark
    for kind, readers, editors in (("", (), ()), ("shown_", (), ()), ("open_", READERS, MANAGERS)):
        hook = await holder.create_webhook(ids[f"{kind}routine"])
        world.secret(hook["webhookUrl"], editors)
        model.script(mark(f"{kind}output", readers))
        ids[f"{kind}trigger"] = hook["id"]
        ids[f"{kind}run"] = await started_by(holder, hook, {"text": mark(f"{kind}input", readers)})
        await holder.run(ids[f"{kind}run"])
    ids["run_session"] = (await holder.run(ids["run"]))["session"]["id"]
    await holder.run(await started_by(holder, await holder.create_webhook(ids["agent"]), {}))
    summaries = await holder.query("{ activity { id definitionId } }")
    (ids["activity"],) = [row["id"] for row in summaries if row["definitionId"] == ids["routine"]]


async def _add_integrations(world, holder, model, host, receiver):
    ids = world.ids
    tool = await host.register(holder, "look")
    selection = "endpoint { id signingSecret }"
    endpoint = await make(
        holder, "createWebhookEndpoint", selection, url=receiver.url, events=["RUN_ENDED"]
    )
    for name, made in (("host_tool", tool), ("endpoint", endpoint)):
        ids[name] = made["id"]
        world.secret(made["signingSecret"], MANAGERS)
    model.script(Refuse(400))
    await holder.run(await holder.run_routine(ids["routine"]))
    await receiver.received(1)
    listing = "query($id: ID!) { webhookDeliveries(endpointId: $id) { nodes { id } } }"
    ids["delivery"] = (await holder.query(listing, id=endpoint["id"]))["nodes"][0]["id"]


async def _add_callers_own(world):
    ids = world.ids
    invitation = {"memberId": ids["partner"], "role": "ASK"}
    ids["own_session"] = await world.clients["holder"].create_session(invitations=[invitation])
    ids["own_routine"] = ids["routine"]
    for who in ("member", "guest", "outside", "owner"):
        world.own[who, "own_session"] = await world.clients[who].create_session()
    for who in ("member", "outside", "owner"):
        made = await world.clients[who].create_routine("Own", visibility="PRIVATE")
        world.own[who, "own_routine"] = made
    for who in ("outside", "key"):
        await world.clients[who].create_agent("Own")
    world.own["key", "own_routine"] = await world.clients["key"].create_routine("Own")
