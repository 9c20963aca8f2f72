"""No operation ends in INTERNAL, a 5xx, a logged error or a hang, nor does work that it leaves."""

import asyncio
import base64
import json
import random
import re
from collections import Counter, defaultdict
from contextlib import suppress

import pytest

from tests.access.asking import Answer
from tests.access.world import build_world
from tests.fuzz import values
from tests.fuzz.conftest import IS_LONG, TALLIES, times
from tests.fuzz.cursors import lists
from tests.fuzz.edges import edges_of, inputs_of
from tests.fuzz.hints import ATTRIBUTES
from tests.fuzz.operations import FIELDS, Generator
from tests.fuzz.settling import settle
from tests.support.client import PATIENCE_SECONDS, ApiError, SocketClosed, only_field
from tests.support.github import GitHub
from tests.support.issuer import LocalIssuer
from tests.support.model_server import Call
from tests.support.receiver import Receiver
from tests.support.records import create_record, create_type
from tests.support.slack import Slack

# Fields are tried in this order, since the later ones take away what the earlier ones need.
STAGES = [
    "answer|decide|submit|publish|retry|finish|linkAccount",
    "(?!delete|disconnect|unlink|discard|remove|suspend|revoke|setBudget|setOidc)",
    "(?!deleteObjectType|deleteWorkspace|removeMember|suspend|revoke)",
    "(?!deleteWorkspace)",
    "",
]
KINDS = ("agents", "routines")
READ_UNTIL = {"converse": None, "aside": None, "sessionEvents": "UpToDate"}  # or else one frame


@pytest.fixture
async def fuzzed(faults, fence, start, model, host, http, rng, tmp_path):
    async with (
        Receiver() as receiver,
        LocalIssuer() as issuer,
        Slack(http) as slack,
        GitHub(http) as github,
    ):
        fence(receiver.url, issuer.url, slack.url, github.url, host.url)
        catalog = tmp_path / "mcp.toml"
        catalog.write_text(f'[[http]]\nid = "wiki"\nname = "Wiki"\nurl = "{receiver.url}"')
        server = await start(models={"screening": False}, rate_limit=0, mcp_file=catalog)
        world = await build_world(server, model, host, receiver, issuer, slack)
        holder, generator = world.clients["holder"], Generator(rng, world)
        await create_type(holder, "lead")
        await create_record(holder, {"name": "Acme", "amount": 5, "tags": ["new"]}, "lead")
        generator.start_from("addGitHubApp", **github.credentials())
        generator.start_from("deleteWorkspace", "outside", confirmName="Ours")
        generator.start_from("createRecord", type="lead", values={"name": "Acme"})
        watched = {"installationId": world.ids["installation"], "events": ["mention"]}
        generator.hint("settings", watched)
        generator.hint("templateId", *[t["id"] for t in await holder.query("{templates{id}}")])
        model.answer_with(calling_tools(random.Random(rng.random()), world))
        yield server, world, generator


def calling_tools(rng, world):
    """The model calls any tool that it is offered, with arguments made from its schema."""
    words = [*world.ids.values(), *ATTRIBUTES * 2, *["deal", "lead", "tone", "Plain"] * 10]

    def answer(request):
        if not request.tools or rng.random() < 0.5:
            return [rng.choice(["Done.", '{"a": 1}', rng.choice(values.TEXTS)])]
        tool = rng.choice(request.body["tools"])
        tool = tool.get("function", tool)
        schema = tool.get("parameters") or tool["input_schema"]
        return Call(tool["name"], json.dumps(values.fitting(rng, schema, words)))

    return answer


async def post(client, document, variables):
    body = {"query": document, "variables": variables}
    sent = client.http.post(client.endpoint, json=body, headers=client.headers)
    async with sent as response:
        text = await response.text()
    return response.status, text, Answer(text, {"data": None} | json.loads(text)).outcome


async def subscribe(client, name, document, variables):
    events = []
    try:
        async with client.subscribe(document, **variables) as stream:
            while result := await anext(stream._results, None):
                events.append(event := only_field(result))
                if name not in READ_UNTIL or READ_UNTIL[name] == event["__typename"]:
                    break
    except ApiError as error:
        return 200, json.dumps(error.args, separators=",:"), error.code
    except SocketClosed as closed:
        return (200 if closed.code == 4403 else 500), str(closed.code), "UNAUTHENTICATED"
    return 200, json.dumps(events, separators=",:"), "ok"


def lateness(field):
    return next(n for n, names in enumerate(STAGES) if re.match(names, field[1]))


@pytest.mark.timeout(3600 if IS_LONG else 500)
@pytest.mark.filterwarnings("ignore:Sending a large body")
async def test_generated_operations_meet_no_fault(fuzzed, faults, rng, seed):
    server, world, generator = fuzzed
    await try_cursors(world, faults, rng)
    fields = [(*each, None) for each in FIELDS for _ in times(1 + len(inputs_of(*each)) // 12)]
    edges = [(*each, edge) for each in FIELDS for edge in edges_of(*each)]
    step = 4 if IS_LONG else 100  # so any four seeds in a row try them all
    fields += edges[seed % step :: step]
    rng.shuffle(fields)
    outcomes, stage = Counter(), 0
    for kind, name, edge in sorted(fields, key=lateness):
        if stage != (stage := lateness((kind, name))):
            faults.next("background work")
            await settle(server)
            if stage == 2:
                await use_definitions(world.clients["holder"], faults, rng)
        who, document, variables = generator.operation(kind, name, edge)
        client = world.clients[who]
        client.transport = rng.choice(["sse", "ws"])
        faults.next((who, name, variables, document))
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                if kind == "subscription":
                    status, text, outcome = await subscribe(client, name, document, variables)
                else:
                    status, text, outcome = await post(client, document, variables)
        except TimeoutError:
            faults.add("It hung.")
            continue
        faults.check_answer(status, text)
        generator.learn(name, text)
        outcomes[outcome] += 1
        TALLIES[f"{kind} {name}"][outcome] += 1
    await settle(server)
    assert outcomes["ok"] > len(fields) / 4, f"Too few got past validation: {outcomes}"


async def use_definitions(holder, faults, rng):
    """Whatever settings were accepted must also work in a turn."""
    lists = [await holder.query(f"{{ {each}(first: 100) {{ nodes {{ id }} }} }}") for each in KINDS]
    made = [node["id"] for page in lists for node in page["nodes"]]
    for id in made if IS_LONG else rng.sample(made, 5):
        faults.next(f"a turn of {id}")
        with suppress(ApiError):  # an INTERNAL one is in the log
            await (holder.ask("Hi", agentId=id) if "agt" in id else holder.run_routine(id))


async def try_cursors(world, faults, rng):
    """Each list gets its own cursors spoiled, and those of the others."""

    async def page(name, who, document, cursor):
        faults.next((name, cursor and base64.urlsafe_b64decode(cursor), document))
        status, text, _ = await post(world.clients[who], document, {"cursor": cursor})
        faults.check_answer(status, text)
        TALLIES["parser cursor"]["refused" if '{"message":' in text else "ok"] += 1
        return re.findall(r'"endCursor":"(.+?)"', text)

    own, reading = defaultdict(list), {}
    for name, *way in lists(world):
        if not own[name]:
            own[name], reading[name] = await page(name, *way, None), way
    every = [cursor for cursors in own.values() for cursor in cursors]
    for name, way in reading.items():
        for _ in times(1):
            await page(name, *way, rng.choice(every))
            await page(name, *way, values.spoiled_cursor(rng, rng.choice(own[name] or every)))
