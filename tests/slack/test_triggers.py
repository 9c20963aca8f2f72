"""Setting Slack up, and which of its events fire a trigger."""

import json
import time

from yarl import URL

from tests.support.client import eventually, refused
from tests.support.routines import read_routine, runs_of
from tests.support.slack import (
    ADA,
    BEN,
    BOT_USER,
    DIRECT,
    GENERAL,
    HELLO,
    HIDDEN,
    OTHER_BOT,
    RANDOM,
    SECRET,
    TEAM,
    TOKEN,
    envelope,
    signed,
)

PLACES = "query($id: ID!) { installationPlaces(installationId: $id) { name private } }"


def manifest(client, **input):
    return client.mutate(
        "createSlackManifest", "CreateSlackManifestInput", "manifest createUrl", **input
    )


def on_installation(client, slack, field, selection="__typename"):
    return client.mutate(
        field, "InstallationIdInput", selection, installationId=slack.installation_id
    )


async def test_setting_up_breaking_and_disconnecting(server, owner, slack, settled):
    slack.events_url = f"{owner.url}/integrations/slack"
    test = json.dumps({"type": "url_verification", "challenge": "abc"}).encode()
    assert (await slack.post(test, signed(test)))[0] == 401
    for client in (await server.member("Cy", "MEMBER"), await owner.guest()):
        assert (await refused(manifest(client))).code == "FORBIDDEN"
        assert (await refused(slack.install(client))).code == "FORBIDDEN"
    assert (await refused(manifest(owner, name=" "))).field == "name"

    made = await manifest(owner)
    assert json.loads(URL(made["createUrl"]).query["manifest_json"]) == made["manifest"]
    assert made["manifest"]["settings"]["event_subscriptions"]["request_url"] == slack.events_url
    assert slack.scopes <= set(made["manifest"]["oauth_config"]["scopes"]["bot"])
    assert await slack.post(test, signed(test)) == (200, {"challenge": "abc"})
    for field, wrong in [("botToken", "xoxb-no"), ("botToken", "xoxp-1"), ("clientSecret", None)]:
        assert (await refused(slack.install(owner, **{field: wrong}))).field == field
    installation = await slack.install(owner, "id name config")
    assert installation["name"] == "Slack (Acme)"
    assert TOKEN not in str(installation) and SECRET not in str(installation)
    assert await slack.post(test, signed(test)) == (200, {"challenge": "abc"})

    event = json.dumps(slack.write(HELLO)[0]).encode()
    for body in (test, event, b"\xff"):
        stale, huge = int(time.time()) - 600, "9" * 400
        for headers in ({}, signed(body, "no"), signed(body, at=stale), signed(body, at=huge)):
            assert (await slack.post(body, headers))[0] == 401
    for name in signed(event):
        assert (await slack.post(event, signed(event) | {name: "é"}))[0] == 401
    await slack.deliver(slack.write(HELLO)[0] | {"team_id": "T2"})  # the same app, elsewhere
    await slack.happen("emoji_changed")
    await slack.happen("message", subtype="message_changed", channel=GENERAL, user=ADA, ts="1.1")
    await slack.happen("message", user=["not", "text"])
    assert await server.sql("SELECT FROM integration_events") == []

    routine = await owner.create_routine()
    await slack.watch(owner, routine)
    await slack.happen("tokens_revoked", tokens={"oauth": [ADA]})
    await slack.deliver(envelope({"type": "app_uninstalled"}) | {"event_time": 1})  # an earlier one
    await settled()
    assert await owner.query("{ installations { status } }") == [{"status": "CONNECTED"}]
    slack.token = None
    await slack.happen("tokens_revoked", tokens={"bot": [BOT_USER]})
    await slack.happen("app_uninstalled")
    await settled()
    await settled("SELECT NOT EXISTS (SELECT FROM pgqueuer WHERE entrypoint = 'Notify')")
    assert await server.sql("SELECT title FROM notifications") == [("Slack (Acme) is not working",)]

    slack.token = "xoxb-another"
    assert await slack.install(owner, "id status") == {
        "id": installation["id"],
        "status": "CONNECTED",
    }
    await on_installation(owner, slack, "disconnectInstallation")
    await slack.say(HELLO)
    await on_installation(owner, slack, "reconnectInstallation")
    assert await slack.answers(await slack.say(HELLO), 1)
    assert len(await runs_of(owner, routine)) == 1
    await on_installation(owner, slack, "deleteInstallation")
    assert await read_routine(owner, routine, "toolGroups") == {"toolGroups": []}


async def test_one_message_fires_each_trigger_once_however_it_comes(owner, slack, settled):
    await slack.install(owner)
    both, mentions = await owner.create_routine(), await owner.create_routine()
    await slack.watch(owner, both, ["message", "mention"], linkThread=False)
    await slack.watch(owner, mentions)

    shared = {"team_id": "T2", "authorizations": [{"team_id": TEAM}]}  # a channel of two teams
    copies = [each | shared for each in slack.write(f"{HELLO} 1")]
    await slack.deliver(*copies, retry=2)  # the first copy never came
    twice = slack.write(f"{HELLO} 2")
    await slack.deliver(*twice[::-1])
    await slack.deliver(*twice, retry=1)
    await slack.deliver(envelope(twice[0]["event"]))
    (plain,) = slack.write("3")
    await slack.deliver(plain, envelope(plain["event"] | {"type": "app_mention"}))
    body = json.dumps(slack.write(f"{HELLO} é")[0], separators=(" ,  ", " :  ")).encode()
    assert b"\\u00e9" in body and await slack.post(body, signed(body)) == (200, {})
    await settled()
    for routine in (both, mentions):
        assert [run["input"]["text"][-1] for run in await runs_of(owner, routine)] == [*"123é"]
    assert slack.calls.count("chat.postMessage") == 4  # only one of the two links its thread


async def test_events_channels_senders_and_history(server, owner, slack, settled, monkeypatch):
    monkeypatch.setattr("integrations.slack.installing.JOIN_ATTEMPTS", 1)
    await slack.install(owner)
    places = await owner.query(PLACES, id=slack.installation_id)
    assert [each["name"] for each in places] == ["general", "random", "plans"]
    assert (await refused(slack.link(owner, ADA, team="T2"))).code == "INVALID_STATE"
    assert await slack.link(owner, ADA) == {"externalId": ADA, "name": "Ada"}

    mine, direct, others, chosen = [await owner.create_routine() for _ in range(4)]
    await slack.watch(owner, mine, sender="ME")
    urgent = {"rules": [{"attribute": "text", "operator": "CONTAINS", "value": "a & b"}]}
    await slack.watch(owner, direct, ["direct_message"], urgent | {"match": "AND"})
    await slack.watch(owner, others, ["reaction_added", "member_joined", "mention"])
    assert (await refused(slack.watch(owner, chosen, places=["#x"]))).field == "settings.places"
    await slack.watch(owner, chosen, ["message"], places=[RANDOM, HIDDEN])
    await slack.until(lambda: slack.channels[RANDOM]["is_member"])
    await eventually(lambda: server.sql("SELECT FROM notifications WHERE body LIKE '%/invite%'"))
    slack.faults["conversations.info"] = [503] * 9
    await slack.watch(owner, chosen, ["member_left"], places=[GENERAL])
    await settled("SELECT true FROM notifications WHERE body LIKE '%HTTP 503%'")
    slack.faults.clear()
    grants = (await read_routine(owner, mine, "toolGroups"))["toolGroups"]
    assert sorted(grants) == [f"slack.{kind}:{slack.installation_id}" for kind in ("read", "write")]

    thread = await slack.say("one", BEN)
    reply = await slack.say("two", thread=thread)
    await slack.say("three", OTHER_BOT, thread=thread)
    file = {"id": "F1", "name": "a.txt", "thumb_64": "x", "url_private": "y"}
    await slack.say(HELLO, thread=thread, files=[file], blocks=[{"type": "rich_text"}])
    await settled()
    await slack.say("in the thread", BEN, thread=thread)
    await settled()
    item = {"type": "message", "channel": GENERAL, "ts": reply}
    for user in (OTHER_BOT, BOT_USER, BEN):
        await slack.happen("reaction_added", user=user, reaction="eyes", item=item)
        await slack.happen("member_joined_channel", user=user, channel=GENERAL)
    await slack.say(HELLO, OTHER_BOT)
    await slack.say("a &amp; b", channel=DIRECT)
    await slack.say("c", channel=DIRECT)
    await slack.say("here", channel=RANDOM)
    await settled()
    slack.faults["conversations.replies"] = ["missing_scope"]
    await slack.say(HELLO, BEN, thread=await slack.say("unread"))
    await settled()

    (run,) = await runs_of(owner, mine)
    assert run["input"]["sender"] == {"id": ADA, "name": "Ada", "bot": False}
    assert run["input"]["place"] == {"id": GENERAL, "name": "general", "private": False}
    history = [(each["sender"]["name"], each["text"]) for each in run["input"]["history"]]
    assert history == [("Ben", "one"), ("Ada", "two"), ("Echo", "three")]
    assert run["input"]["files"] == [{"id": "F1", "name": "a.txt"}]
    assert not any(word in str(run["input"]) for word in ("thumb", "rich_text", "verification"))
    assert [run["input"]["text"] for run in await runs_of(owner, direct)] == ["a & b"]
    assert [run["input"]["text"] for run in await runs_of(owner, chosen)] == ["here"]
    first, reaction, joined, unread = await runs_of(owner, others)
    assert reaction["input"]["text"] == ":eyes:" and joined["input"]["event"] == "member_joined"
    assert reaction["session"] == first["session"]  # although it holds Ben's reply by now
    assert (unread["status"], unread["input"]["history"]) == ("COMPLETED", None)
