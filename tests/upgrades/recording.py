"""Run by scripts/write_upgrade_fixture.py. `app`, `infra` and `tests` are the release's own."""

import asyncio
import base64
import inspect
import json
import lzma
import re
import subprocess
import sys
import tempfile
from contextlib import AsyncExitStack
from importlib import import_module
from pathlib import Path

import aiohttp
from graphql import build_schema
from questioning import ask_everything

from infra.embedded_postgres.programs import bundled_folders, installed_folders
from infra.settings import Settings
from models.people import Role
from tests.support.client import FOLLOW
from tests.support.model_server import Call, Gate, ModelServer, Refuse, Think
from tests.support.servers import serving
from tests.support.stores import postgres_server

SCHEMA = build_schema(Path("schema.graphql").read_text())
REVISION = max(path.name[:4] for path in Path("models/migrations/versions").glob("[0-9]*.py"))
STAND_INS = {"host": "Host", "receiver": "Receiver", "issuer": "LocalIssuer", "slack": "Slack"}
AWKWARD = "Zebra crossing: naïve 日本語 🦓\ttab\nline \\ 'single' \"double\""


async def converse(server, model, story):
    owner = server.owner
    story["agent"] = await owner.create_agent("Guide", instructions="Be wordy.")
    await owner.update_agent(story["agent"], instructions="Be brief.")
    story["session"] = session_id = await owner.create_session(
        agentId=story["agent"], metadata={"n": [1, 2.5, None]}, context=[{"key": "k", "value": "v"}]
    )
    model.script([Think("A greeting."), "Hello."], Refuse(400), "Again.")
    for number, text in enumerate((AWKWARD, "Fail", "Once more")):
        await owner.ask(text, sessionId=session_id, clientMessageId=f"sent-{number}")
    await owner.update_session(await owner.import_session("Old", "Older"), archived=True)
    guest, member = await owner.guest("visitor"), await server.member("Ben", Role.MEMBER)
    for client in (guest, member):
        await client.ask("Mine alone", agentId=story["agent"])
    story["token"] = guest.key
    return [owner, member]


async def automate(server, model, story, host, receiver, **_):
    owner, erase = server.owner, Call("erase", {"row": 7})
    made = await host.register(owner, "erase", "DESTRUCTIVE")
    story["tool_secret"] = made["signingSecret"]
    await host.register(owner, "find")
    made = await owner.mutate(
        "createWebhookEndpoint",
        "CreateWebhookEndpointInput",
        "endpoint { signingSecret }",
        url=f"{receiver.url}/ours",
        events=["RUN_ENDED"],
    )
    story["endpoint_secret"] = made["endpoint"]["signingSecret"]
    agent_id = await owner.create_agent("Clerk")
    artifact = Call("publish_artifact", {"name": "a", "title": "A", "content": "Text"})
    model.script([Call("find", {"row": 7}), artifact], erase)
    story["parked"] = (await owner.ask("Erase it", agentId=agent_id))["sessionId"]
    (story["approval"],) = await owner.approvals(story["parked"])
    model.script(Call("ask_questions", {"questions": [{"id": "why", "text": "Why?"}]}))
    await owner.ask("Ask me", agentId=agent_id)

    story["routine"] = routine_id = await owner.create_routine(instructions="Sum it up.")
    yearly = {"definitionId": routine_id, "schedule": {"cron": "0 0 1 1 *"}, "enabled": True}
    await owner.mutate("setSchedule", "SetScheduleInput", "__typename", **yearly)
    story["hook"] = await owner.create_webhook(routine_id)
    model.script(Refuse(400), "Summed.")
    await owner.run(await owner.run_routine(routine_id))
    async with owner.http.post(story["hook"]["webhookUrl"], json={"order": 1}) as response:
        await owner.run((await response.json())["runId"])


async def interrupt(server, model, story):
    """A turn that is still open when the data is copied, with a message queued behind it."""
    model.script(["Half", gate := Gate()])
    story["interrupted"] = (await server.owner.send("Begin"))["session"]["id"]
    await server.owner.send("And then?", sessionId=story["interrupted"])
    return gate


def dump(url):
    folders = installed_folders() + bundled_folders()
    program = next(each / "pg_dump" for each in folders if (each / "pg_dump").exists())
    options = ["--no-owner", "--no-privileges", "--rows-per-insert=1000"]
    text = subprocess.run([program, *options, url], check=True, stdout=subprocess.PIPE).stdout
    # For psql alone, or unknown to older servers.
    return re.sub(r"(?m)^(\\(un)?restrict |SET transaction_timeout).*\n", "", text.decode())


async def record(url, folder):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        http, model = await enter(aiohttp.ClientSession()), await enter(ModelServer())
        stand_ins = {}
        for name, kind in STAND_INS.items():
            if name in {path.stem for path in Path("tests/support").iterdir()}:  # noqa: ASYNC240
                make = getattr(import_module(f"tests.support.{name}"), kind)
                stand_ins[name] = await enter(make(http) if name == "slack" else make())
        settings = {"rate_limit": 0, "file_store": str(folder)}
        settings = {name: settings[name] for name in settings.keys() & Settings.model_fields}
        server = await enter(serving(http, url, model.settings(), **settings))

        story, callers = {}, []
        if "issuer" in stand_ins:  # the access tests' world, which has one of everything
            build = import_module("tests.access.world").build_world
            wanted = {name: stand_ins[name] for name in [*inspect.signature(build).parameters][2:]}
            world = await build(server, model, **wanted)
            callers = [world.clients[name] for name in ("holder", "partner", "auditor", "outside")]
            story["sealed"] = sorted(getattr(world, "sealed", ()))
            story["file"] = {"id": world.ids["file"], "key": callers[0].key}
        callers += await converse(server, model, story)
        if "host" in stand_ins:
            await automate(server, model, story, **stand_ins)
        gate = await interrupt(server, model, story)
        await asyncio.sleep(8)  # for deliveries, notifications and the search index

        answers = await ask_everything(SCHEMA, callers, dump(url))
        async with server.owner.follow(story["session"], 0) as stream:
            await stream.until("UpToDate")
        story |= {"follow": FOLLOW, "events": stream.stored, "thoughts": sorted(model._thoughts)}
        recorded = {"dump": dump(url), "story": story, "answers": answers}
        gate.open()
        return recorded


def main(commit):
    with postgres_server() as url, tempfile.TemporaryDirectory() as name:
        recorded = asyncio.run(record(url, Path(name)))
        objects = {
            path.name: base64.b64encode(path.read_bytes()).decode() for path in Path(name).iterdir()
        }
    path = Path(__file__).with_name(f"{REVISION}.json.xz")
    text = json.dumps({"commit": commit, "objects": objects, **recorded})
    path.write_bytes(lzma.compress(text.encode()))
    print(f"Wrote {path.name}, with {len(recorded['answers'])} answers.")


main(*sys.argv[1:])
