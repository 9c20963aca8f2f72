"""The examples of the pages about routines, and about what starts them."""

import html
import json
import re

from models.people import Role
from tests.manual.pages import claims
from tests.slack.conftest import slack  # noqa: F401
from tests.support import slack as chat
from tests.support.client import eventually
from tests.support.model_server import Call
from tests.support.records import create_record, create_type, update_record
from tests.support.routines import runs_of
from tests.support.team import id_of
from tests.test_github import github  # noqa: F401


@claims("routines", "record-triggers")
async def test_a_routine_runs_by_hand_by_webhook_and_for_a_record(guide, owner):
    page = guide("routines")
    routine = (await page.run(owner, "createRoutine"))["routine"]
    assert not routine["active"]
    started, _ = await page.run(owner, "runRoutine", id=routine["id"])
    await owner.run(started["run"]["id"])
    runs = (await page.run(owner, "runs(", id=routine["id"]))["nodes"]
    assert ("COMPLETED", {"team": "billing"}) in [(run["status"], run["input"]) for run in runs]
    scheduled = await page.run(owner, "setSchedule", id=routine["id"])
    assert "T18:30:00" in scheduled["definition"]["schedule"]["nextRunAt"]
    assert len(await page.run(owner, "nextOccurrences")) == 3
    trigger = (await page.run(owner, "createTrigger", id=routine["id"]))["trigger"]
    called = json.loads(await page.shell("curl", WEBHOOK_URL=trigger["webhookUrl"]))
    assert (await owner.run(called["runId"]))["input"]["ticket"]["id"] == 42
    await page.run(owner, "updateTrigger", id=trigger["id"])
    async with owner.http.post(trigger["webhookUrl"], json={}) as response:
        assert await response.json() == {"runId": None}

    page, routine_id = guide("record-triggers"), await owner.create_routine("Deals")
    await create_type(owner)
    assert "RECORD_UPDATED" in [kind["type"] for kind in await page.run(owner, "triggerKinds")]
    await page.run(owner, "createTrigger", id=routine_id)
    record_id = await create_record(owner, {"name": "Acme", "amount": 4200, "stage": "Open"})
    await update_record(owner, record_id, {"stage": "Won"})
    (run,) = await eventually(lambda: runs_of(owner, routine_id))
    shown = json.loads(page.take("UPDATED", language="json"))
    assert (run["input"].keys(), run["input"]["changes"]) == (shown.keys(), shown["changes"])


@claims("routine-outputs", "sharing")
async def test_routines_are_set_up_shared_and_launched(guide, server, owner, model):
    ada = await server.member("Ada", Role.MEMBER)
    page = guide("routine-outputs")
    assert (await page.run(owner, "createRoutine"))["routine"]["id"]
    digest = (await page.run(owner, "Digest"))["definition"]
    assert digest["triggers"][0]["webhookUrl"]
    assert "ticket-triage" in [each["id"] for each in await page.run(owner, "templates")]
    assert (await page.run(owner, "templateId"))["definition"]["id"]
    agent_id = await owner.create_agent(hideToolDetails=True)
    await page.run(owner, "updateAgent", {"rtn_123": digest["id"]}, agentId=agent_id)

    # A member who cannot read the call cannot read its arguments in the run either.
    model.script(Call(f"run_{digest['id']}", {"request": "Go"}))
    session_id = (await owner.ask("Start it", agentId=agent_id))["sessionId"]
    await owner.decide(*await owner.approvals(session_id))
    await owner.at_rest(session_id)
    (call,) = await owner.calls(session_id)
    assert (await ada.run(call["result"]["runId"]))["input"]["arguments"] is None

    page = guide("sharing")
    agent_id = (await page.run(owner, "createAgent"))["agent"]["id"]
    await page.run(owner, "shareDefinition", id=agent_id, members=[await id_of(ada)])
    rights = await page.run(ada, "canUse", id=agent_id)
    assert (rights["canUse"], rights["canEdit"]) == (True, False)
    routine_id = await owner.create_routine("Mine", visibility="PRIVATE")
    scheduled = await page.run(owner, "setSchedule", id=routine_id)
    assert scheduled["definition"]["schedule"]["runFor"] == "AUDIENCE"


async def link_and_watch(page, owner, installation_id, stand_in):
    swap = {"ins_...": installation_id}
    assert (await page.run(owner, "linkAccount", swap))["authorizationUrl"].startswith(stand_in.url)
    made = await page.run(owner, "createTrigger", swap | {"rtn_...": await owner.create_routine()})
    assert made["trigger"]["settings"]["installationId"] == installation_id


@claims("slack")
async def test_slack_is_set_up(guide, owner, slack):  # noqa: F811
    page = guide("slack")
    assert "Antiphon" in str((await page.run(owner, "createSlackManifest"))["manifest"])
    swap = {
        '"xoxb-..."': f'"{chat.TOKEN}", webUrl: "{slack.url}"',
        'signingSecret: "..."': f'signingSecret: "{chat.SECRET}"',
        'clientId: "..."': f'clientId: "{chat.CLIENT_ID}"',
        'clientSecret: "..."': f'clientSecret: "{chat.CLIENT_SECRET}"',
    }
    installed = await page.run(owner, "installSlack", swap)
    await link_and_watch(page, owner, installed["installation"]["id"], slack)


@claims("github")
async def test_github_is_set_up(guide, owner, github, http):  # noqa: F811
    page = guide("github")
    begun = await page.run(owner, "createGitHubApp", {'"acme"': f'"acme", webUrl: "{github.url}"'})
    async with http.get(begun["url"]) as response:
        to = html.unescape(re.search('action="([^"]*)"', await response.text())[1])
    form = {"manifest": json.dumps(begun["manifest"])}
    async with http.post(to, data=form, allow_redirects=False) as response:
        done = await page.run(owner, "finishIntegration", callback=response.headers["location"])
    await link_and_watch(page, owner, done["installation"]["id"], github)
