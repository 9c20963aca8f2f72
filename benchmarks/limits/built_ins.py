"""The limits on calls of the tools that notify, search, draw, keep records and set things up."""

import base64
import json
from functools import partial

from aiohttp import web

from benchmarks.limits.cases import limit, names, text
from benchmarks.limits.equipment import serve
from benchmarks.limits.replies import FAILS, failure_of, most_of, use
from engine.providers import search
from services.architect.drafting import MAX_SAMPLES
from services.records.tools import MAX_AT_ONCE
from services.setup_requests.asking import MAX_ITEMS
from services.tools.built_in import NOTIFY
from services.tools.web import GENERATE_IMAGE, SEARCH_WEB
from tests.support.client import eventually
from tests.support.files import download
from tests.support.inbox import notices
from tests.support.model_server import Call
from tests.support.records import create_type, titles
from tests.support.web import PICTURE, ImageServer, SearchServer, Site
from tests.test_architect import Chat, read_draft
from tests.test_setup_requests import cards, key, request

LIMITS = []
on_call = partial(limit, LIMITS, past=FAILS)


def fails_over(call, *words):
    """A call that fails must say which limit it passed."""
    assert call["state"] != "FAILED" or all(each in call["result"] for each in words), call[
        "result"
    ]
    return failure_of([call])


async def _notify(field, rig, size):
    given = {"title": "News", "body": "", field: text(size)}
    routine_id = await rig.owner.create_routine(toolGroups=["notifications"])
    rig.model.script(Call("notify", given))
    async with rig.trying():
        run = await rig.owner.run(await rig.owner.run_routine(routine_id))
    (call,) = await rig.owner.calls(run["session"]["id"])
    if not (outcome := fails_over(call, field)):
        (notice,) = await eventually(lambda: notices(rig.owner))
        assert given.items() <= notice.items()
    return outcome


for _field in ("title", "body"):
    on_call(f"`notify`'s {_field}", most_of(NOTIFY, _field), "characters")(partial(_notify, _field))


@on_call("`search_web`'s query", most_of(SEARCH_WEB, "query"), "characters")
async def _query(rig, size):
    site, asked = await serve(rig, SearchServer()), []
    answer = site.handlers["/search"]
    site.handlers["/search"] = lambda sent: asked.append(sent.query["q"]) or answer(sent)
    (call,) = await use(rig, Call("search_web", {"query": text(size)}), ["web"])
    outcome = fails_over(call, "query")
    assert asked == ([] if outcome else [text(size)])
    return outcome


@on_call("A search service's answer", search.MAX_ANSWER_BYTES, "bytes")
async def _search_answer(rig, size):
    hit = {"url": "https://found.test/", "title": "Cod"}
    body = json.dumps({"results": [*[{}] * (size // 4 - 20), hit]}).encode().ljust(size)

    async def answer(_):
        return web.Response(body=body)

    (await serve(rig, Site())).handlers["/search"] = answer
    (call,) = await use(rig, Call("search_web", {"query": "cod"}), ["web"])
    if not (outcome := fails_over(call, "MB")):
        assert call["result"] == {"results": [hit | {"snippet": ""}]}
    return outcome


async def call_unasked(rig, call, *groups):
    """The ended call, in a session where a write needs no approval."""
    agent_id = await rig.owner.create_agent(toolGroups=groups)
    session_id = await rig.owner.create_session(agentId=agent_id, approvalMode="AUTO")
    rig.model.script(call)
    async with rig.trying():
        await rig.owner.ask("Go", sessionId=session_id)
    (ended,) = await rig.owner.calls(session_id)
    return ended


@on_call("`generate_image`'s prompt", most_of(GENERATE_IMAGE, "prompt"), "characters")
async def _prompt(rig, size):
    asked = []

    async def draw(sent):
        asked.append((await sent.json())["prompt"])
        return web.json_response({"data": [{"b64_json": base64.b64encode(PICTURE).decode()}]})

    (await serve(rig, ImageServer())).script.append(draw)
    call = await call_unasked(rig, Call("generate_image", {"prompt": text(size)}), "image")
    if not (outcome := fails_over(call, "prompt")):
        assert (await download(rig.owner, call["result"]["fileId"]))[1] == PICTURE
    assert asked == ([] if outcome else [text(size)])
    return outcome


@on_call("A call of a records tool", MAX_AT_ONCE, "records")
async def _records(rig, count):
    """The tools that write, list, read changes and delete must agree."""
    await create_type(rig.owner)
    items = [{"type": "deal", "values": {"name": name}} for name in names(count)]
    session_id = await rig.owner.create_session(
        agentId=await rig.owner.create_agent(), approvalMode="AUTO"
    )
    chat = Chat(rig.owner, rig.model, session_id)
    async with rig.trying():
        outcome = fails_over(await chat.call("save_records", records=items), "records")
        assert sorted(await titles(rig.owner)) == ([] if outcome else names(count))
        for tool, listed, more in (
            ("find_records", "records", {}),
            ("read_activity", "changes", {"member": "me"}),
        ):
            call = await chat.call(tool, limit=count, **more)
            assert fails_over(call, "limit") == outcome
            assert outcome or len(call["result"][listed]) == count
        stored = await rig.sql("SELECT id FROM records WHERE workspace_id = $1", rig.workspace_id)
        call = await chat.call("delete_records", recordIds=[id for (id,) in stored] or names(count))
        assert fails_over(call, "recordIds") == outcome
        if not outcome:
            await chat.approve()
    assert await titles(rig.owner) == []
    return outcome


@on_call("`request_setup`", MAX_ITEMS, "items")
async def _setup(rig, count):
    keys = [name.upper() for name in names(count)]
    rig.model.script(request(*map(key, keys)))
    async with rig.trying():
        session_id = (await rig.owner.ask("Go"))["sessionId"]
    outcome = fails_over(*await rig.owner.calls(session_id), "items")
    shown = [item["name"] for card in await cards(rig.owner, session_id) for item in card["items"]]
    assert shown == ([] if outcome else keys)
    return outcome


@on_call("The [architect](architect.md)'s draft", MAX_SAMPLES, "sample records")
async def _samples(rig, count):
    """In two calls, since the limit is on the draft."""
    await create_type(rig.owner)
    chat = await Chat.open(rig.owner, rig.model)
    samples = [{"key": name, "type": "deal", "values": {"name": name}} for name in names(count)]
    await chat.result("change_draft", samples=samples[:1])
    async with rig.trying():
        outcome = fails_over(await chat.call("change_draft", samples=samples[1:]), "samples")
    kept = [each["key"] for each in (await read_draft(rig.owner, chat.id))["samples"]]
    assert kept == names(1 if outcome else count)
    return outcome
