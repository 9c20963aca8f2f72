"""Values of a given size, and the rest of the input that a field is tried in."""

import copy
from unittest.mock import patch

from benchmarks.limits.cases import json_of, names, word
from benchmarks.limits.field_trials import given, needing
from tests.support import github
from tests.support.files import upload
from tests.support.issuer import LocalIssuer
from tests.support.model_server import Call
from tests.support.records import create_record, create_type
from tests.support.team import id_of
from tests.support.web import Site

TOOL = {"name": "pick", "description": "Picks.", "inputSchema": {"type": "object"}}
PAIR = {"key": "k", "value": "v"}
NAME = {"key": "name", "type": "TEXT"}
LOGIN = {"scope": "PERSONAL", "name": "L", "username": "u", "password": "p"}


def each(make):
    return lambda count: [make(name) for name in names(count)]


def schema_of(size):
    return json_of(size, type="object")


def tool_schema_of(size):
    return schema_of(size - len(',"properties":{}')) | {"properties": {}}


def address(start):
    return lambda characters: f"{start}/".ljust(characters, "a")


def skill(name="s", description="D", more="", body="Go"):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}"


@needing
async def host_address(rig, characters):
    return address(rig.host.url)(characters)


@needing
async def invitations(rig, count):
    return [{"memberId": id, "role": "VIEW"} for id in await rig.members(count)]


@needing
async def files(rig, count):
    ids = [(await upload(rig.owner, "a.txt", "a"))["id"] for _ in range(min(count, 11))]
    return ids + names(count - len(ids))


@needing
async def picks(rig, count):
    ids = [await create_record(rig.owner, {"name": name}) for name in names(count)]
    return [{"recordId": id, "attribute": "name"} for id in ids]


@needing
async def skills(rig, count):
    made = [
        await rig.owner.mutate("createSkill", "CreateSkillInput", "skill { id }", text=skill(name))
        for name in names(count)
    ]
    return [{"skillId": one["skill"]["id"]} for one in made]


@needing
async def routine_grants(rig, count):
    return sorted([f"routine:{await rig.owner.create_routine()}" for _ in range(count)])


@needing
def client_id(rig, characters):
    return rig.stack.enter_context(patch.object(github, "CLIENT_ID", word(characters)))


async def with_invitation(rig):
    return {"invitations": await invitations(rig, 1)}


async def with_pick(rig):
    await create_type(rig.owner)
    return {"text": "Hi", "picks": await picks(rig, 1)}


async def with_type(rig):
    texts = [{"key": name, "type": "TEXT"} for name in names(7)]
    await create_type(rig.owner, attributes=[NAME, *texts])
    return {"type": "deal"}


async def with_record(rig):
    await create_type(rig.owner)
    return {"recordId": await create_record(rig.owner, {"name": "A"})}


async def with_routine(rig):
    return {"definitionId": await rig.owner.create_routine(visibility="PRIVATE")}


async def with_trigger(rig):
    rules = [{"attribute": "a", "operator": "IS_SET"}]
    return await with_routine(rig) | {"type": "WEBHOOK", "filter": {"rules": rules}}


async def with_session(rig):
    return {"sessionId": await rig.owner.import_session("Hi", "Hello")}


async def with_endpoint(rig):
    fields = {"url": rig.host.url, "events": ["RUN_ENDED"]}
    kind = "CreateWebhookEndpointInput"
    made = await rig.owner.mutate("createWebhookEndpoint", kind, "endpoint { id }", **fields)
    return {"endpointId": made["endpoint"]["id"]}


async def waiting(rig, call, waits, **input):
    rig.model.script(call)
    turn = await rig.owner.ask("Go", **input)
    return (await rig.owner.session(turn["sessionId"], f"{waits} {{ id }}"))[waits][0]["id"]


async def with_approval(rig):
    await rig.host.register(rig.owner, "erase", "DESTRUCTIVE")
    agent_id = await rig.owner.create_agent()
    return {"approvalId": await waiting(rig, Call("erase", {}), "openApprovals", agentId=agent_id)}


async def with_browser_call(rig):
    tab = {"clientId": "tab"}
    call = await waiting(rig, Call("pick", {}), "openBrowserCalls", browserTools=[TOOL], **tab)
    return tab | {"browserCallId": call}


async def with_question(rig):
    ask = Call("ask_questions", {"questions": [{"id": "why", "text": "Why?"}]})
    return {"questionSetId": await waiting(rig, ask, "openQuestions")}


async def with_mcp(rig):
    """Nothing there speaks MCP, and such a server is kept all the same."""
    url = str((await rig.enter(Site())).url)
    return {"name": "M", "url": url}


async def with_oauth(rig):
    fields = await with_mcp(rig)
    return fields | {"oauth": {"issuer": fields["url"], "clientId": "c"}}


async def with_issuer(rig):
    url = (await rig.enter(LocalIssuer())).url
    return {"issuer": url, "audience": "a", "jwksUrl": f"{url}/keys"}


async def with_github(rig):
    return (await rig.enter(github.GitHub(rig.owner.http))).credentials()


def also(base, **more):
    async def both(rig):
        return await given(base, rig) | copy.deepcopy(more)

    return both


def record_values(size):
    values = dict.fromkeys(names(7), word(9000))
    return values | {"name": word(size - 7 * len('"n00000":"",') - 63_000 - len('{"name":""}'))}


def filter(size):
    """As the server writes it."""
    around = len('{"match":"AND","rules":[{"attribute":"a","operator":"EQUALS","value":""}]}')
    rule = {"attribute": "a", "operator": "EQUALS", "value": word(size - around)}
    return {"match": "AND", "rules": [rule]}


async def routine_to_run(rig):
    return {"routineId": await rig.owner.create_routine()}


@needing
async def key_address(rig, characters):
    return f"{(await rig.enter(LocalIssuer())).url}/keys?".ljust(characters, "a")


async def no_records(rig):
    await with_type(rig)
    return {}


async def blank_page(rig):
    return {"subjectId": await id_of(rig.owner), "expectedVersion": 0}


def private_key(characters):
    key = github.key_pair()[0].strip()
    return f"{word(characters - len(key) - 1)}\n{key}"
