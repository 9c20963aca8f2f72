"""The holder's records, knowledge, secrets and connectors, and the sessions that use them."""

from tests.access.rules import MANAGERS, READERS
from tests.support import secrets
from tests.support.client import eventually
from tests.support.listed_mcp import STATE, list_without_dialling
from tests.support.mcp import add_server
from tests.support.model_server import Call
from tests.support.records import change, create_record, create_type, update_record
from tests.support.routines import runs_of
from tests.support.slack import ADA, CLIENT_SECRET, GENERAL, SECRET, TOKEN
from tests.support.team import id_of

NAME = [{"key": "name", "type": "TEXT"}]
# The prefix of a thing's name, its visibility, and who reads it
KINDS = (("", "PRIVATE", ()), ("open_", "WORKSPACE", READERS))


async def _id_from(client, field, thing, /, **input):
    return (await change(client, field, f"{thing} {{ id }}", **input))[thing]["id"]


async def add_records(world, holder):
    ids, mark = world.ids, world.mark
    for client in (world.clients["outside"], holder):
        ids["object_type"] = await create_type(client, attributes=NAME)
    for kind, visibility, readers in KINDS:
        first, then = ({"name": mark(f"{kind}{age}-value", readers)} for age in ("old", "new"))
        record = await create_record(holder, first, visibility=visibility, externalId=f"{kind}crm")
        await update_record(holder, record, then)
        ids[f"{kind}record"] = record
        text = mark(f"{kind}comment", readers)
        ids[f"{kind}comment"] = await _id_from(
            holder, "createRecordComment", "comment", recordId=record, text=text
        )
        for name, place in (
            ("document", {"visibility": visibility}),
            ("page", {"recordId": record}),
        ):
            texts = {part: mark(f"{kind}{name}-{part}", readers) for part in ("title", "content")}
            ids[kind + name] = await _id_from(
                holder, "createDocument", "document", **texts, **place
            )
    ids["own_record"] = ids["record"]
    for who in ("member", "outside", "owner"):
        own = await create_record(world.clients[who], {"name": "Own"}, visibility="PRIVATE")
        world.own[who, "own_record"] = own


async def add_knowledge(world, holder):
    ids, mark = world.ids, world.mark
    text = "---\nname: tone\ndescription: Tone.\n---\n{}"
    ids["skill"] = await _id_from(
        holder, "createSkill", "skill", text=text.format(mark("skill", READERS))
    )
    world.literals |= {"skill_text": text.format("New")}
    world.literals["new_skill_text"] = world.literals["skill_text"].replace("tone", "new")
    await holder.update_agent(ids["open_agent"], skills=[{"skillId": ids["skill"]}])
    subjects = dict.fromkeys(("holder", "agent", "shown_routine", "record"), ())
    subjects |= dict.fromkeys(("workspace", "open_agent", "open_record"), READERS)
    for name, readers in subjects.items():
        page = {"subjectId": ids[name], "text": mark(f"memory-of-{name}", readers)}
        await change(holder, "updateMemoryPage", "__typename", expectedVersion=0, **page)


async def add_secrets(world, holder):
    ids, mark, seal = world.ids, world.mark, world.seal
    for name, scope, readers in (
        ("variable", "PERSONAL", ()),
        ("open_variable", "WORKSPACE", MANAGERS),
        ("agent_variable", ids["agent"], ()),
        ("open_agent_variable", ids["open_agent"], MANAGERS),
    ):
        key = world.secret(f"PRIVATE_{name.upper()}", readers)
        ids[name] = await secrets.set_variable(holder, scope, key, seal(f"sealed-{name}"))
    for name, scope, readers in (("login", "PERSONAL", ()), ("open_login", "WORKSPACE", MANAGERS)):
        made = await secrets.create_login(
            holder,
            scope,
            mark(f"{name}-name", readers and READERS),  # `toolCatalog` names what can be granted
            username=mark(f"{name}-user", readers),
            password=seal(f"sealed-{name}"),
            totp=seal(secrets.TOTP_KEY),
        )
        ids[name] = made["id"]


async def add_connectors(world, holder, server):
    ids, mark = world.ids, world.mark
    list_without_dialling(server)
    for kind, _, readers in KINDS:
        made = await add_server(
            holder,
            name=mark(f"{kind}server-name", readers),
            url=f"{world.literals['url']}/{mark(f'{kind}server-url', readers and MANAGERS)}",
            shared=bool(readers),
            headers=[{"name": "X-Key", "value": world.seal(f"sealed-{kind}header")}],
        )
        ids[f"{kind}mcp_server"] = made["id"]
    client = {"issuer": world.literals["issuer_url"], "clientId": mark("client", MANAGERS)}
    oauth = client | {"clientSecret": world.seal("sealed-client")}
    made = await add_server(holder, name="A", url=world.literals["url"], shared=True, oauth=oauth)
    ids["oauth_server"] = made["id"]
    await holder.mutate("authorizeMcpServer", "McpServerIdInput", "__typename", serverId=made["id"])
    world.literals["callback"] = f"{holder.url}/oauth/cimd/callback?code=a&state={STATE}"


async def add_installation(world, holder, slack):
    ids, mark = world.ids, world.mark
    world.sealed |= {TOKEN, SECRET, CLIENT_SECRET, "sealed-signing"}
    slack.users[ADA]["real_name"] = mark("account-name", MANAGERS)  # the audit log has it
    slack.channels[GENERAL]["name"] = mark("channel", MANAGERS)
    ids["installation"] = (await slack.install(holder))["id"]
    ids["linked_account"] = (await slack.link(holder, ADA, "id"))["id"]
    world.literals |= {"bot_token": TOKEN, "slack_url": slack.url}
    world.literals["linking_callback"] = await slack.approved(holder, ADA)


async def add_tool_sessions(world, holder, model):
    ids, mark = world.ids, world.mark
    drafted = {"key": "plan", "name": mark("drafted-type"), "attributes": NAME}
    sample = {"key": "one", "type": "plan", "values": {"name": mark("sample")}}
    wanted = {"key": world.secret("PRIVATE_WANTED"), "scope": "personal"}
    model.script(
        Call("change_draft", {"types": [drafted], "samples": [sample]}),
        [
            Call("upsert_agent", {"kind": "ROUTINE", "name": mark("proposal")}),
            Call("request_setup", {"reason": mark("reason"), "items": [wanted]}),
        ],
    )
    ids["architect_session"] = session_id = await holder.create_session(workMode="ARCHITECT")
    await holder.ask("Build", sessionId=session_id)
    waits = "proposal: openApprovals { id } setup_request: openSetupRequests { id }"
    ids |= {name: row["id"] for name, (row,) in (await holder.session(session_id, waits)).items()}

    # The member reads this session, but not the record that it is about.
    invitation = {"memberId": await id_of(world.clients["member"]), "role": "VIEW"}
    ids["shown_session"] = session_id = await holder.create_session(invitations=[invitation])
    pick = {"recordId": ids["record"], "attribute": "name", "value": mark("pick")}
    await holder.ask("Look", sessionId=session_id, openRecordId=ids["record"], picks=[pick])


async def add_record_run(world, holder, model):
    """A private record fires a routine that others read."""
    ids, mark = world.ids, world.mark
    await create_type(holder, "note", NAME)
    fires = {"type": "RECORD_DELETED", "settings": {"objectType": "note"}}
    await holder.create_webhook(ids["open_routine"], **fires)
    values = {"name": mark("deleted-value")}
    ids["deleted_record"] = await create_record(holder, values, "note", visibility="PRIVATE")
    model.script(mark("record-output"))
    await change(holder, "deleteRecord", "deletedId", recordId=ids["deleted_record"])

    async def fired():
        return (await runs_of(holder, ids["open_routine"]))[1:]

    (run,) = await eventually(fired)
    ids["record_run"] = (await holder.run(run["id"]))["id"]
