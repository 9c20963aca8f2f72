"""Managing variables and logins, and keeping their values out of sight."""

import json
from urllib.parse import quote

import pytest
from aiohttp import web

from engine.tools.base import NoAnswer
from engine.tools.host import HostTools
from infra.database import Queries
from models.people import Role
from models.secrets import SecretScope
from services import workspaces
from services.access import Caller
from services.errors import Refusal
from services.secrets import stock
from services.secrets.variables import existing_keys
from tests.support.activity import workspace_key
from tests.support.client import refused
from tests.support.model_server import Call
from tests.support.oversight import holder_of, owner_elsewhere
from tests.support.secrets import (
    TOTP_KEY,
    columns_with,
    consent,
    create_login,
    delete_login,
    delete_variable,
    keys_of,
    set_variable,
    update_login,
)
from tests.support.sharing import person
from tests.test_skills import create, skill_md, update

MARKER = "marker7Qx"
SET = "mutation($input: SetVariableInput!) { setVariable(input: $input) { variable { id } } }"


async def code(request):
    return (await refused(request)).code


async def sees(client, node_id):
    return await client.query("query($id: ID!) { node(id: $id) { id } }", id=node_id) is not None


async def test_each_scope_is_managed_by_its_own_people(server, owner):
    ada, viewer = await person(server, "Ada"), await person(server, "Vi", Role.VIEWER)
    guest, backend = await owner.guest(), await workspace_key(server)
    stranger, reader = (
        await owner_elsewhere(server),
        await holder_of(server, "secrets:read", "audit"),
    )
    agent = await owner.create_agent()
    shared = await set_variable(backend, "WORKSPACE", "TOKEN", "first")
    assert await set_variable(owner, "WORKSPACE", "TOKEN", "second") == shared
    own, its = [
        await set_variable(c, s, "KEY", "v") for c, s in ((ada, "PERSONAL"), (owner, agent))
    ]
    login, personal = (
        await create_login(owner, "WORKSPACE", "Shop"),
        await create_login(ada, "PERSONAL", "Shop"),
    )
    ids = (shared, login["id"], its, own, personal["id"])
    visible = {owner: ids[:3], backend: ids[:3], reader: ids[:2], ada: ids[3:]}
    for client in (*visible, viewer, guest, stranger):
        seen = visible.get(client, ())
        assert tuple([each for each in ids if await sees(client, each)]) == seen
        listed = [each["id"] for each in await client.query("{ logins { id } }")]
        assert listed == [each for each in seen if each.startswith("lgn")]
        for each in set(ids) - set(seen):
            delete = delete_login if each.startswith("lgn") else delete_variable
            assert await code(delete(client, each)) == "NOT_FOUND"
    assert [await keys_of(c, "PERSONAL") for c in (ada, owner)] == [["KEY"], []]
    assert (await keys_of(reader, "WORKSPACE"), await keys_of(owner, agent)) == (["TOKEN"], ["KEY"])
    for client, scope, expected in (
        (ada, "WORKSPACE", "FORBIDDEN"),
        (ada, agent, "FORBIDDEN"),
        (guest, "PERSONAL", "FORBIDDEN"),
        (backend, "PERSONAL", "PERSON_REQUIRED"),
        (stranger, agent, "NOT_FOUND"),
    ):
        assert await code(set_variable(client, scope, "KEY", "v")) == expected
        assert await code(keys_of(client, scope)) == expected
    assert await code(delete_variable(reader, shared)) == "FORBIDDEN"
    assert await code(update_login(reader, login["id"], name="Mine")) == "FORBIDDEN"
    assert await code(create_login(ada, "WORKSPACE", "Other")) == "FORBIDDEN"
    her_agent = Caller.of(await workspaces.active_member(server.db, ada.id))
    with pytest.raises(Refusal, match="not their agent"):
        await existing_keys(server.db, her_agent, SecretScope.PERSONAL)
    assert await code(consent(backend, agent)) == "PERSON_REQUIRED"
    assert await code(consent(stranger, agent)) == "NOT_FOUND"
    assert await code(consent(ada, agent, expectedVersion=2)) == "CONFLICT"
    for grant in ("variables", login["grant"]):
        assert await code(ada.create_agent("Hers", toolGroups=[grant])) == "GRANT_SCOPE_MISSING"
    assert await code(ada.create_agent(toolGroups=[f"login:{personal['id']}"])) == "NOT_FOUND"

    await owner.update_agent(agent, toolGroups=["variables", login["grant"]])
    await delete_login(owner, login["id"])
    assert await owner.update_agent(agent, "toolGroups") == {"toolGroups": ["variables"]}
    log = await reader.query("{ auditLog { nodes { action } } }")
    actions = [each["action"] for each in log["nodes"]]
    assert actions[:4] == ["login.deleted", "login.created", "variable.set", "variable.set"]

    routine = await ada.create_routine()
    hook = await owner.create_webhook(routine)
    await set_variable(ada, routine, "KEY", "v")
    author = "query($id: ID!) { node(id: $id) { ... on Trigger { author { name } } } }"
    assert await ada.query(author, id=hook["id"]) == {"author": {"name": "Ada"}}

    await owner.mutate("removeMember", "MemberIdInput", "member { id }", memberId=ada.id)
    left = "SELECT member_id FROM variables UNION SELECT member_id FROM logins"
    assert await server.sql(left) == [(None,)]


async def test_bad_input_is_refused_without_being_quoted(owner, monkeypatch):
    login = await create_login(owner, "PERSONAL", "BANK", origins=["HTTPS://Bank.example:443/"])
    assert (login["origins"], login["grant"]) == (["https://bank.example"], None)
    coded = await update_login(owner, login["id"], totp=TOTP_KEY, username=None)
    names = ["BANK_LOGIN", "BANK_PASSWORD", "BANK_OTP"]
    assert coded == login | {"hasTotp": True, "variableNames": names}
    assert await update_login(owner, login["id"]) == coded
    assert await update_login(owner, login["id"], totp=None) == login

    await set_variable(owner, "PERSONAL", "TAKEN", "v")
    usual = {"scope": "PERSONAL", "key": "KEY", "value": MARKER}
    for field, wrong in (
        *(("key", key) for key in (MARKER, "LD_PRELOAD", "UID", "PATH", "A\n", "BANK")),
        *(("value", value) for value in ("", MARKER * 2000, [MARKER], {"a": MARKER})),
        *(("key", None), ("valu", MARKER), ("zzz", MARKER), ("definitionId", "agt_1")),
    ):
        (error,) = (await owner.raw(SET, input=usual | {field: wrong}))["errors"]
        assert error["extensions"]["field"] == field
        assert MARKER not in str(error)
    for given in ({"value": MARKER}, MARKER, [usual]):
        assert MARKER not in str((await owner.raw(SET, input=given))["errors"])
    for inline in ('{value: "%s"}', '{value "%s"}', "{value: %s}", '{valu: "%s"}', '"%s"'):
        document = f"mutation {{ setVariable(input: {inline % MARKER}) {{ variable {{ id }} }} }}"
        assert MARKER not in str((await owner.raw(document))["errors"])
    origins = ("http://a.example", "https://a.example/in", f"https://a:{MARKER}@b", "https://", "[")
    for field, wrong in (
        *(("origins", [each]) for each in origins),
        *(("origins", []), ("name", " "), ("name", "TAKEN"), ("totp", MARKER), ("password", "")),
    ):
        error = await refused(update_login(owner, login["id"], **{field: wrong}))
        assert error.field == field
        assert MARKER not in error.message

    monkeypatch.setattr("services.secrets.variables.MAX_VARIABLES", 1)
    monkeypatch.setattr("services.secrets.logins.MAX_LOGINS", 1)
    await set_variable(owner, "PERSONAL", "TAKEN", "again")
    assert await code(set_variable(owner, "PERSONAL", "MORE", "v")) == "LIMIT_EXCEEDED"
    assert await code(create_login(owner, "PERSONAL", "More")) == "LIMIT_EXCEEDED"


async def test_a_secret_that_a_tool_echoes_is_found_nowhere(start, host, model, monkeypatch, capfd):
    values = [f'{MARKER} "{scope}"/' for scope in ("shared", "own", "its", "password")]
    run, read, statements = HostTools.run, Queries.all, []

    async def failing(self, invocation):
        if kind := {"silent": NoAnswer, "broken": ValueError}.get(invocation.tool.name):
            raise kind(f"It said {values[0]}")
        return await run(self, invocation)

    async def recording(self, statement, /, **params):
        statements.append(statement)
        return await read(self, statement, **params)

    async def echo(call, request):
        await delete_variable(owner, doomed)
        return {values[0]: values, "url": quote(values[1]), "json": json.dumps(values[2])}

    padding = "x" * 3979  # so that the error is cut inside the password, or after both masks

    async def deny(call, request):
        return web.Response(status=401, text=f"{padding}{values[3]} {TOTP_KEY} and more")

    monkeypatch.setattr(HostTools, "run", failing)
    monkeypatch.setattr(Queries, "all", recording)
    server = await start()
    owner, tools = server.owner, {"echo": echo, "deny": deny, "silent": None, "broken": None}
    for name, handler in (tools | {"plain": None}).items():
        await host.register(owner, name, handler=handler)
    agent = await owner.create_agent()

    async def reads_of_a_call():
        statements.clear()
        model.script(Call("plain", {}))
        await owner.ask("Go", agentId=agent)
        return sum(each in (stock._HOLDERS, stock.VARIABLES_OF) for each in statements)

    assert [await reads_of_a_call(), await reads_of_a_call()] == [1, 0]
    doomed = await set_variable(owner, "WORKSPACE", "SHARED", values[0])
    await set_variable(owner, "PERSONAL", "OWN", values[1])
    await set_variable(owner, agent, "ITS", values[2])
    await create_login(owner, "PERSONAL", "Bank", password=values[3], totp=TOTP_KEY)
    model.script(*(Call(name, {}) for name in reversed(tools)))
    async with owner.converse("Go", agentId=agent) as stream:
        session_id = (await stream.until("TurnEnded"))["session"]["id"]
    mask = "[REDACTED]"
    assert [call["result"] for call in await owner.calls(session_id)] == [
        "The tool failed unexpectedly.",
        f"It said {mask}",
        f"The tool answered HTTP 401. {padding}{mask} {mask}",
        {mask: [mask] * 4, "url": mask, "json": f'"{mask}"'},
    ]
    seen = [stream.events, [request.body for request in model.requests], capfd.readouterr()]
    for form in ("json", "md"):
        address = f"{owner.url}/exports/sessions/{session_id}.{form}"
        async with owner.http.get(address, headers=owner.headers, raise_for_status=True) as export:
            seen.append(await export.text())
    assert "\nValueError\n" in seen[2].out  # and none of its message
    assert "<secrets>" not in str(seen)  # there is no sandbox to use them in
    assert "tool_calls.result" in await columns_with(server, mask)
    for secret in (MARKER, TOTP_KEY):
        assert secret not in str(seen)
        assert await columns_with(server, secret) == set()


async def test_consent_ends_when_another_rewrites_a_skill_that_chats_follow(server, owner):
    ada, skill = await server.member("Ada", Role.MEMBER), await create(owner, skill_md("One"))
    follows, pins = [{"skillId": skill}], [{"skillId": skill, "version": 1}]
    made = [
        await ada.create_agent("Follows", skills=follows),
        earlier := await ada.create_agent("Its open sessions follow", skills=follows),
        await ada.create_agent("Pins", skills=pins),
        await owner.create_agent("The writer's", skills=follows),
        await owner.create_routine(skills=follows),
    ]
    await ada.update_agent(earlier, skills=[])
    await consent(ada, made[-1])
    await update(owner, skill, skill_md("Two"))
    left = await server.sql("SELECT definition_id FROM secret_consents")
    assert sorted(each for (each,) in left) == sorted([*made[2:], made[-1]])
