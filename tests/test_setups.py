"""`applySetup` and templates."""

from models.people import Role
from services.templates import TEMPLATES
from tests.support.client import refused
from tests.support.identity import backend_of
from tests.support.routines import YEARLY, read_routine, set_active
from tests.test_access import outsider  # noqa: F401

SHOWN = """id name version instructions toolGroups schedule { cron enabled }
  triggers { id type enabled continuationKey webhookUrl filter { rules { attribute } } }
  ... on Agent { status starters }
  ... on Routine { tokenBudget outputSchema critic { criteria } }"""
OFFERED = """query($kind: DefinitionKind) { templates(kind: $kind) {
  id kind name description instructions toolGroups cron triggerTypes outputSchema
  critic { criteria } } }"""
HOOK = {"type": "WEBHOOK"}


async def apply(client, **input):
    made = await client.mutate(
        "applySetup", "ApplySetupInput", f"definition {{ {SHOWN} }}", **input
    )
    return made["definition"]


async def test_what_a_setup_makes_is_off(server):
    member = await server.member("Member", Role.MEMBER)
    parts = {"schedule": {"cron": YEARLY}, "triggers": [HOOK | {"continuationKey": "id"}]}
    routine = await apply(member, kind="ROUTINE", **parts)
    agent = await apply(member, kind="AGENT", name="Guide", starters=["Hi"], **parts)
    for made in (routine, agent):
        assert made["schedule"] == {"cron": YEARLY, "enabled": False}
        assert [(t["enabled"], t["continuationKey"]) for t in made["triggers"]] == [(False, "id")]
    assert (routine["name"], routine["tokenBudget"]) == ("Untitled routine", 2_000_000)
    assert (agent["status"], agent["starters"]) == ("DRAFT", ["Hi"])
    assert agent["toolGroups"] == ["activity", "bulk", "host", "memory", "orchestration"]


async def test_a_setup_changes_what_it_names_and_switches_nothing(server, owner):
    before = await apply(owner, kind="ROUTINE", schedule={"cron": YEARLY}, triggers=[HOOK] * 3)
    await set_active(owner, before["id"], True)
    kept, changed, _ = [trigger["id"] for trigger in before["triggers"]]
    filter = {"rules": [{"attribute": "n", "operator": "IS_SET"}]}
    after = await apply(
        await server.member("Admin", Role.ADMIN),
        definitionId=before["id"],
        name="Renamed",
        schedule={"cron": "0 0 2 1 *"},
        triggers=[{"triggerId": kept}, {"triggerId": changed, "filter": filter}, HOOK],
    )
    assert (after["version"], after["schedule"]) == (2, {"cron": "0 0 2 1 *", "enabled": True})
    assert [trigger["id"] for trigger in after["triggers"]][:2] == [kept, changed]
    states = [(t["enabled"], bool(t["filter"]), bool(t["webhookUrl"])) for t in after["triggers"]]
    assert states == [(True, False, False), (True, True, True), (False, False, True)]

    same = await apply(owner, definitionId=before["id"])
    assert (same["version"], same["schedule"], len(same["triggers"])) == (2, after["schedule"], 3)
    bare = await apply(owner, definitionId=before["id"], schedule=None, triggers=[])
    assert (bare["schedule"], bare["triggers"]) == (None, [])


async def test_a_refused_setup_stores_nothing(server, owner, outsider):  # noqa: F811
    made = await apply(owner, kind="ROUTINE", triggers=[HOOK])
    other = await apply(owner, kind="AGENT", name="Guide", triggers=[HOOK])
    change = {"definitionId": made["id"], "instructions": "New", "triggers": []}
    invalid = "VALIDATION_FAILED"
    for client, input, code in (
        (owner, {"kind": "ROUTINE", "triggers": [HOOK, HOOK | {"continuationKey": ""}]}, invalid),
        (owner, {"name": "No kind"}, invalid),
        (owner, {"kind": "AGENT"}, invalid),
        (owner, {"kind": "AGENT", "name": "guide"}, "CONFLICT"),
        (owner, {"kind": "AGENT", "name": "New", "critic": {"criteria": "Good"}}, invalid),
        (owner, change | {"starters": ["Hi"]}, invalid),
        (owner, change | {"schedule": {"cron": "never"}}, invalid),
        (owner, change | {"triggers": [{}]}, invalid),
        (owner, change | {"triggers": [HOOK] * 21}, "LIMIT_EXCEEDED"),
        (owner, change | {"triggers": [{"triggerId": other["triggers"][0]["id"]}]}, "NOT_FOUND"),
        (owner, change | {"expectedVersion": 7}, "CONFLICT"),
        (owner, change | {"kind": "AGENT"}, "NOT_FOUND"),
        (owner, change | {"templateId": "ticket-triage"}, invalid),
        (outsider, change, "NOT_FOUND"),
        (await server.member("Member", Role.MEMBER), change, "FORBIDDEN"),
        (await owner.guest(), {"kind": "ROUTINE"}, "FORBIDDEN"),
    ):
        assert (await refused(apply(client, **input))).code == code, input
    assert await read_routine(owner, made["id"], "version triggers { id }") == {
        "version": 1,
        "triggers": [{"id": made["triggers"][0]["id"]}],
    }
    assert await server.sql("SELECT count(*) FROM definitions") == [(2,)]


async def test_templates_are_offered_where_they_can_work_and_each_applies(owner, host):
    agents = await owner.query(OFFERED, kind="AGENT")
    assert [template["id"] for template in agents] == ["editor", "planner", "brief-writer"]
    assert (await refused(apply(owner, templateId="app-assistant"))).code == "NOT_FOUND"
    assert (await refused((await owner.guest()).query(OFFERED))).code == "FORBIDDEN"

    await host.register(owner, "look")
    backend = await backend_of(owner)
    offered = await backend.query(OFFERED)
    assert len(offered) == len(TEMPLATES)
    for template in offered:
        made = await apply(backend, templateId=template["id"])
        for name in ("name", "instructions", "toolGroups", "outputSchema", "critic"):
            assert made.get(name) == template[name]
        assert made["schedule"] == (
            template["cron"] and {"cron": template["cron"], "enabled": False}
        )
        triggers = [(trigger["type"], trigger["enabled"]) for trigger in made["triggers"]]
        assert triggers == [(kind, False) for kind in template["triggerTypes"]]
    own = await apply(owner, templateId="morning-briefing", name="Mine", schedule=None)
    assert (own["name"], own["schedule"]) == ("Mine", None)
