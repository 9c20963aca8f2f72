"""From a person's wish to a routine that works by itself, with every kind of tool."""

import hashlib
import json

from models.people import Role
from tests.support.client import eventually
from tests.support.inbox import inbox, jobs_done
from tests.support.mcp import McpServer, add_server
from tests.support.model_server import Call
from tests.support.records import create_record, create_type, read_record, update_record
from tests.support.routines import read_routine, runs_of, set_active
from tests.support.secrets import columns_with, set_variable
from tests.test_sandbox import isolation  # noqa: F401

SECRET = "marker-signing-key"
DEAL = [{"key": key, "type": "TEXT"} for key in ("name", "stage", "terms", "signature")]
SIGN = 'echo "$SIGNING_KEY"; printf %s "$SIGNING_KEY" | sha256sum | cut -c1-16'
HISTORY = """values history { nodes {
  kind runId member { name } definition { name } differences { attribute old new } } }"""


def routine(request):
    """The run's model, which knows only what its input and its tools have told it."""
    told = dict(request.results)
    record_id = next(word for word in request.messages[-1][1].split('"') if word.startswith("rec_"))
    if "mcp_crm__terms" not in told:
        return Call("mcp_crm__terms", {"deal": record_id})
    if "run_command" not in told:
        return Call("run_command", {"command": SIGN})
    if "update_record" not in told:
        signature = json.loads(told["run_command"])["output"].split()[-1]
        values = {"terms": told["mcp_crm__terms"], "signature": signature}
        return Call("update_record", {"recordId": record_id, "values": values})
    if "notify" not in told:
        return Call("notify", {"title": "The deal is signed", "recordId": record_id})
    return "Signed."


async def test_a_person_has_a_routine_built_and_a_record_fires_it(isolation, start, model):  # noqa: F811
    server = await start(sandbox=True, models={"screening": False})
    person = await server.member("Admin", Role.ADMIN)
    colleague = await server.member("Colleague", Role.MEMBER)

    async def terms(_):
        return "Net 30"

    async with McpServer() as crm:
        crm.tool("terms", handler=terms)
        connector = await add_server(person, name="CRM", url=crm.url, shared=True)
        await set_variable(person, "WORKSPACE", "SIGNING_KEY", SECRET)
        await create_type(person, attributes=DEAL)
        deal = await create_record(colleague, {"name": "Acme", "stage": "new"})

        # The trigger watches every field, so the routine's own write would fit it.
        setup = {
            "kind": "ROUTINE",
            "name": "Signer",
            "instructions": "Look up the terms, sign the deal, and tell me.",
            "toolGroups": sorted([connector["grant"], "notifications", "sandbox", "variables"]),
            "triggers": [{"type": "RECORD_UPDATED", "settings": {"objectType": "deal"}}],
        }
        model.script(Call("get_agents", {}), Call("upsert_agent", setup))
        chat = await person.create_session(workMode="ARCHITECT")
        await person.ask("Sign each deal that changes, and tell me.", sessionId=chat)
        assert connector["grant"] in dict(model.requests[-1].results)["get_agents"]
        (card,) = (await person.session(chat, "openApprovals { id preview }"))["openApprovals"]
        assert card["preview"]["setup"]["toolGroups"] == setup["toolGroups"]
        assert await person.query("{ routines { nodes { id } } }") == {"nodes": []}

        await person.decide(card["id"])
        await person.at_rest(chat)
        routine_id = (await person.calls(chat))[-1]["result"]["definitionId"]
        made = await read_routine(person, routine_id, "toolGroups triggers { enabled }")
        assert made == {"toolGroups": setup["toolGroups"], "triggers": [{"enabled": False}]}
        await update_record(colleague, deal, {"stage": "open"})  # fires nothing, as it is off

        await set_active(person, routine_id, True)
        model.answer_with(routine)
        await update_record(colleague, deal, {"stage": "won"})
        (fired,) = await eventually(lambda: runs_of(person, routine_id))
        run = await person.run(fired["id"], ("COMPLETED", "FAILED", "WAITING"), "actsFor { name }")
        assert (run["status"], run["output"]) == ("COMPLETED", "Signed.")
        assert run["actsFor"] == {"name": "Admin"}
        assert run["input"]["changes"] == [{"attribute": "stage", "old": "open", "new": "won"}]
        assert crm.calls == [("terms", {"deal": deal})]

    calls = await person.calls(run["session"]["id"])
    assert [call["state"] for call in calls] == ["SUCCEEDED"] * 4
    signature = hashlib.sha256(SECRET.encode()).hexdigest()[:16]
    assert calls[1]["result"]["output"].split() == ["[REDACTED]", signature]
    assert "SIGNING_KEY" in model.requests[-1].messages[0][1]
    assert not [request for request in model.requests if SECRET in json.dumps(request.body)]
    assert await columns_with(server, SECRET) == set()

    record = await read_record(colleague, deal, HISTORY)
    written = {"terms": "Net 30", "signature": signature}
    assert record["values"] == {"name": "Acme", "stage": "won", **written}
    its, *earlier = record["history"]["nodes"]
    assert (its["definition"], its["member"]) == ({"name": "Signer"}, {"name": "Admin"})
    assert its["runId"] == run["id"]
    assert {each["attribute"]: each["new"] for each in its["differences"]} == written
    authors = [(each["member"]["name"], each["definition"]) for each in earlier]
    assert authors == [("Colleague", None)] * 3

    await jobs_done(server)
    notices = "notifications { nodes { title routine { name } record { id } } }"
    notice = {"title": "The deal is signed", "routine": {"name": "Signer"}, "record": {"id": deal}}
    assert (await inbox(person, notices))["notifications"]["nodes"].count(notice) == 1
    assert (await inbox(colleague, notices))["notifications"]["nodes"] == []

    # A record's runs are queued in the order of its changes. So once a later change has its run,
    # one for the routine's own write would be there too.
    assert [each["id"] for each in await runs_of(person, routine_id)] == [run["id"]]
    model.answer_with(lambda _: "Nothing to do.")
    await update_record(colleague, deal, {"stage": "paid"})

    async def later_runs():
        return (await runs_of(person, routine_id))[1:]

    (later,) = await eventually(later_runs)
    assert later["input"]["changes"] == [{"attribute": "stage", "old": "won", "new": "paid"}]
