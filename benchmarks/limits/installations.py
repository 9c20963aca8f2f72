"""The limits on what Slack and GitHub send and are sent, tried with the tests' stand-ins."""

import json
from functools import partial

from aiohttp import web

from benchmarks.limits.cases import limit, names, word
from benchmarks.limits.replies import CUT, FAILS
from integrations.common.bodies import MAX_ANSWER_BYTES, MAX_ANSWER_VALUES
from integrations.common.events import MAX_TEXT_BYTES
from integrations.common.installations import MAX_PLACES
from integrations.slack.links import MAX_BOT_DEPTH
from integrations.slack.markup import MESSAGE_CHARACTERS
from integrations.slack.mirroring import MAX_PARTS
from tests.slack.conftest import AT_REST
from tests.support import github
from tests.support.client import ApiError, eventually
from tests.support.routines import runs_of
from tests.support.slack import HELLO, OTHER_BOT, Slack
from tests.test_github import PLACES

LIMITS = []
on_service = partial(limit, LIMITS)


class _FullPages(Slack):
    """It gives as many as are asked for. `listing` takes the place of the list of channels."""

    listing = None

    def _page(self, key, items, given):
        start = int(given.get("cursor", 0))
        end = start + int(given["limit"])
        cursor = str(end) if end < len(items) else ""
        return {key: items[start:end], "response_metadata": {"next_cursor": cursor}}

    async def _handle(self, request):
        if self.listing and request.match_info["method"] == "conversations.list":
            return web.Response(body=self.listing)
        return await super()._handle(request)


async def with_slack(rig):
    slack = await rig.enter(_FullPages(rig.owner.http))
    await slack.install(rig.owner)
    # Every stand-in is the same team, whose events would reach this workspace in later trials.
    rig.stack.push_async_callback(_remove, rig, slack.installation_id)
    return slack


async def _github(rig):
    stand_in = await rig.enter(github.GitHub(rig.owner.http))
    return stand_in, await github.add_app(rig.owner, stand_in)


async def _remove(rig, installation_id):
    await github.act_on(rig.owner, "deleteInstallation", {"id": installation_id}, "__typename")


async def _settled(rig):
    await eventually(lambda: rig.db.runner.fetchval(AT_REST), 100)


@on_service("The text of an event from Slack or GitHub", MAX_TEXT_BYTES, "bytes", CUT)
async def _event_text(rig, size):
    slack, (hub, app) = await with_slack(rig), await _github(rig)
    routine_id = await github.watch(rig.owner, app, "issue_comment", sender="ANYONE")
    await slack.watch(rig.owner, routine_id, ["message"], sender="ANYONE")
    said = "é" * 100 + word(size - 200)
    async with rig.trying():
        await slack.say(said)
        await hub.deliver(rig.owner, "issue_comment", github.commented("ada", said))
        await _settled(rig)
    first, second = [run["input"]["text"] for run in await runs_of(rig.owner, routine_id)]
    assert first == second
    if first == said:
        return None
    assert first.endswith("…") and said.startswith(first[:-1])
    assert MAX_TEXT_BYTES - 4 < len(first[:-1].encode()) <= MAX_TEXT_BYTES
    return CUT


async def _places(rig, installation_id):
    return [each["name"] for each in await rig.owner.query(PLACES, id=installation_id)]


@on_service("An installation's list of places", MAX_PLACES, "places", "left out")
async def _listed(rig, count):
    slack, (hub, app) = await with_slack(rig), await _github(rig)
    places = [f"acme/{name}" for name in names(count)]
    hub.repositories = [
        github.REPOSITORY | {"id": number, "full_name": name}
        for number, name in enumerate(places, 1)
    ]
    slack.channels = {
        f"C{number}": {"id": f"C{number}", "name": name, "is_private": False}
        for number, name in enumerate(places)
    }
    async with rig.trying():
        listed = await _places(rig, app["id"])
        assert await _places(rig, slack.installation_id) == listed == places[:MAX_PLACES]
    return None if listed == places else "left out"


def _of_bytes(size, **fields):
    """Most of them are in as many small objects as it may have, which take longest to read."""
    start = json.dumps(fields).encode()[:-1] + b', "more": [{}'
    item = b',{"id":1,"name":"%s"}' % (b"a" * 100)
    return (start + item * ((size - len(start) - 2) // len(item)) + b"]}").ljust(size)


def _of_values(count, **fields):
    def values_in(value):
        inner = value.values() if isinstance(value, dict) else value
        return 1 + (sum(map(values_in, inner)) if isinstance(value, dict | list) else 0)

    return json.dumps(fields | {"more": [0] * (count - values_in(fields) - 1)}).encode()


async def _one_place(rig, installation_id, name):
    try:
        async with rig.trying():
            assert await _places(rig, installation_id) == [name]
    except ApiError as error:
        assert error.code == "UNAVAILABLE", error
        return FAILS
    return None


async def _github_answer(answer, rig, size):
    (hub, app), body = await _github(rig), answer(size, repositories=[github.REPOSITORY])

    async def instead(request):
        return web.Response(body=body) if request.path.endswith("/repositories") else None

    hub.trouble = instead
    return await _one_place(rig, app["id"], github.REPOSITORY["full_name"])


async def _slack_answer(answer, rig, size):
    slack = await with_slack(rig)
    slack.listing = answer(size, ok=True, channels=[{"id": "C1", "name": "general"}])
    return await _one_place(rig, slack.installation_id, "general")


for _service, _trial in (("GitHub", _github_answer), ("Slack", _slack_answer)):
    _what = f"An answer from {_service}'s API"
    on_service(_what, MAX_ANSWER_BYTES, "bytes", FAILS)(partial(_trial, _of_bytes))
    on_service(_what, MAX_ANSWER_VALUES, "JSON values", FAILS)(partial(_trial, _of_values))


@on_service("An answer that is posted to Slack", MAX_PARTS, "messages", CUT)
async def _posted(rig, count):
    slack = await with_slack(rig)
    await slack.watch(rig.owner, await rig.owner.create_routine(), sender="ANYONE")
    parts = [name.ljust(MESSAGE_CHARACTERS, "a") for name in names(count)]
    rig.model.script([f"{part}\n\n" for part in parts])
    async with rig.trying():
        thread = await slack.say(HELLO)
        await _settled(rig)
    if (posted := slack.ours(thread)) == parts:
        return None
    assert posted == [*parts[:MAX_PARTS], "The rest is too long for Slack."]
    return CUT


@on_service("Another bot in Slack", MAX_BOT_DEPTH, "firings in a row", "not heard")
async def _bot(rig, count):
    slack, routine_id = await with_slack(rig), await rig.owner.create_routine()
    await slack.watch(rig.owner, routine_id, ["message"], sender="ANYONE")
    async with rig.trying():
        for _ in range(count):
            await slack.say("Your turn", OTHER_BOT)
            await _settled(rig)
    fired = len(await runs_of(rig.owner, routine_id))
    assert fired == MAX_BOT_DEPTH
    return None if fired == count else "not heard"
