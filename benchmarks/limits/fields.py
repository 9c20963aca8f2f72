"""The limits on input fields. Each is also in its field's description, where users read it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from inspect import isawaitable
from unittest.mock import patch

from graphql import get_named_type, is_leaf_type

from benchmarks.limits.cases import FAR, INVALID, KB, OVER, Limit, json_of, names, text, word
from tests.access.documents import SCHEMA
from tests.support import github
from tests.support.files import upload
from tests.support.issuer import LocalIssuer
from tests.support.model_server import Call
from tests.support.records import create_record, create_type
from tests.support.secrets import TOTP_KEY
from tests.support.team import id_of
from tests.support.web import Site

TOOL = {"name": "pick", "description": "Picks.", "inputSchema": {"type": "object"}}
PAIR = {"key": "k", "value": "v"}
NAME = {"key": "name", "type": "TEXT"}
LOGIN = {"scope": "PERSONAL", "name": "L", "username": "u", "password": "p"}


@dataclass(frozen=True)
class FieldLimit(Limit):
    path: tuple[str, ...] = ()  # from the mutation to the field
    stated: str = ""  # as the description writes it

    @property
    def sides(self):
        """Far past, another of the field's checks may come first."""
        return super().sides | {"far": (self.most * FAR, {INVALID, OVER})}


@dataclass
class Row:
    path: str
    most: int
    value: Callable = text  # of a size; `needing` gives one that takes the rig too
    past: str = INVALID
    back: bool | tuple = True  # from the same path, or not at all, or a selection and its answer
    stated: str | None = None
    quick: bool = True


def needing(make):
    make.needs_rig = True
    return make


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
async def _host_address(rig, characters):
    return address(rig.host.url)(characters)


@needing
async def _invitations(rig, count):
    return [{"memberId": id, "role": "VIEW"} for id in await rig.members(count)]


@needing
async def _files(rig, count):
    ids = [(await upload(rig.owner, "a.txt", "a"))["id"] for _ in range(min(count, 11))]
    return ids + names(count - len(ids))


@needing
async def _picks(rig, count):
    ids = [await create_record(rig.owner, {"name": name}) for name in names(count)]
    return [{"recordId": id, "attribute": "name"} for id in ids]


@needing
async def _skills(rig, count):
    made = [
        await rig.owner.mutate("createSkill", "CreateSkillInput", "skill { id }", text=skill(name))
        for name in names(count)
    ]
    return [{"skillId": one["skill"]["id"]} for one in made]


@needing
async def _routine_grants(rig, count):
    return sorted([f"routine:{await rig.owner.create_routine()}" for _ in range(count)])


@needing
def _client_id(rig, characters):
    return rig.stack.enter_context(patch.object(github, "CLIENT_ID", word(characters)))


async def _with_invitation(rig):
    return {"invitations": await _invitations(rig, 1)}


async def _with_pick(rig):
    await create_type(rig.owner)
    return {"text": "Hi", "picks": await _picks(rig, 1)}


async def _with_type(rig):
    texts = [{"key": name, "type": "TEXT"} for name in names(7)]
    await create_type(rig.owner, attributes=[NAME, *texts])
    return {"type": "deal"}


async def _with_record(rig):
    await create_type(rig.owner)
    return {"recordId": await create_record(rig.owner, {"name": "A"})}


async def _with_routine(rig):
    return {"definitionId": await rig.owner.create_routine(visibility="PRIVATE")}


async def _with_trigger(rig):
    rules = [{"attribute": "a", "operator": "IS_SET"}]
    return await _with_routine(rig) | {"type": "WEBHOOK", "filter": {"rules": rules}}


async def _with_session(rig):
    return {"sessionId": await rig.owner.import_session("Hi", "Hello")}


async def _with_endpoint(rig):
    fields = {"url": rig.host.url, "events": ["RUN_ENDED"]}
    kind = "CreateWebhookEndpointInput"
    made = await rig.owner.mutate("createWebhookEndpoint", kind, "endpoint { id }", **fields)
    return {"endpointId": made["endpoint"]["id"]}


async def _waiting(rig, call, waits, **input):
    rig.model.script(call)
    turn = await rig.owner.ask("Go", **input)
    return (await rig.owner.session(turn["sessionId"], f"{waits} {{ id }}"))[waits][0]["id"]


async def _with_approval(rig):
    await rig.host.register(rig.owner, "erase", "DESTRUCTIVE")
    agent_id = await rig.owner.create_agent()
    return {"approvalId": await _waiting(rig, Call("erase", {}), "openApprovals", agentId=agent_id)}


async def _with_browser_call(rig):
    tab = {"clientId": "tab"}
    call = await _waiting(rig, Call("pick", {}), "openBrowserCalls", browserTools=[TOOL], **tab)
    return tab | {"browserCallId": call}


async def _with_question(rig):
    ask = Call("ask_questions", {"questions": [{"id": "why", "text": "Why?"}]})
    return {"questionSetId": await _waiting(rig, ask, "openQuestions")}


async def _with_mcp(rig):
    """Nothing there speaks MCP, and such a server is kept all the same."""
    url = str((await rig.enter(Site())).url)
    return {"name": "M", "url": url}


async def _with_oauth(rig):
    fields = await _with_mcp(rig)
    return fields | {"oauth": {"issuer": fields["url"], "clientId": "c"}}


async def _with_issuer(rig):
    url = (await rig.enter(LocalIssuer())).url
    return {"issuer": url, "audience": "a", "jwksUrl": f"{url}/keys"}


async def _with_github(rig):
    return (await rig.enter(github.GitHub(rig.owner.http))).credentials()


def _also(base, **more):
    async def both(rig):
        return await _given(base, rig) | copy.deepcopy(more)

    return both


async def _given(base, *arguments):
    made = base(*arguments) if callable(base) else copy.deepcopy(base)
    return await made if isawaitable(made) else made


def _record_values(size):
    values = dict.fromkeys(names(7), word(9000))
    return values | {"name": word(size - 7 * len('"n00000":"",') - 63_000 - len('{"name":""}'))}


def _filter(size):
    """As the server writes it."""
    around = len('{"match":"AND","rules":[{"attribute":"a","operator":"EQUALS","value":""}]}')
    rule = {"attribute": "a", "operator": "EQUALS", "value": word(size - around)}
    return {"match": "AND", "rules": [rule]}


def _count(selection):
    return (f"{selection} {{ __typename }}", lambda got, value: len(got[selection]) == len(value))


def _result(key=None):
    def holds(got, value):
        result = got["toolCall"]["result"]
        return (key(value) if key else value) in (result if isinstance(result, str) else [result])

    return ("toolCall { result }", holds)


_LAST = "messages(last: 1) { nodes { position text } }"
_SKILL = ("latest { instructions }", lambda got, sent: sent.endswith(got["latest"]["instructions"]))
_SECRET = {"back": False}
# A mutation, what its answer holds, the rest of its input, and the limits that are tried on it.
# fmt: off
_TABLE = [
    ("createSession", "session", {"context": [PAIR]}, [
        Row("title", 500),
        Row("purpose", 2000),
        Row("context", 20, each(lambda name: PAIR | {"key": name})),
        Row("context.0.key", 64, word),
        Row("context.0.value", 2000),
        Row("metadata", 16 * KB, json_of, OVER, stated="16 KB"),
        Row("invitations", 999, _invitations, OVER, quick=False,
            back=("participantCount", lambda got, sent: got["participantCount"] == len(sent) + 1)),
    ]),
    ("createSession", "session", _with_invitation, [Row("invitations.0.note", 500, back=False)]),
    ("importSession", "session", {}, [
        Row("messages", 10_000, each(lambda name: {"role": "USER", "text": name}), OVER,
            (_LAST, lambda got, sent: got["messages"]["nodes"][0]["position"] == len(sent) - 1),
            quick=False),
    ]),
    ("forkSession", "session", _also(_with_session, aside={"question": "Q", "answer": "A"}), [
        Row("idempotencyKey", 256, back=False),
        Row("aside.question", 100_000, text, OVER, False, quick=False),
        Row("aside.answer", 100_000, text, OVER, quick=False,
            back=(_LAST, lambda got, sent: got["messages"]["nodes"][0]["text"] == sent)),
    ]),
    ("sendMessage", "message", {"text": "Hi", "clientId": "tab", "browserTools": [TOOL]}, [
        Row("text", 1_000_000, text, OVER, stated="a million", quick=False),
        Row("clientMessageId", 256),
        Row("clientId", 256, back=False),
        Row("browserTools", 20, each(lambda name: TOOL | {"name": name}), OVER, False),
        Row("fileIds", 10, _files, OVER, quick=False,
            back=("parts { __typename }", lambda got, sent: len(got["parts"]) == len(sent) + 1)),
    ]),
    ("sendMessage", "message", _with_pick, [
        Row("picks", 5, _picks, OVER, _count("picks")),
        Row("picks.0.value", 10_000, text, OVER),
    ]),
    ("decideApproval", "approval", _also(_with_approval, approve=False), [Row("reason", 10_000)]),
    ("decideApproval", "approval", _also(_with_approval, approve=True), [
        Row("arguments", 1_000_000, json_of, OVER, stated="1 MB", quick=False),
    ]),
    ("submitBrowserResult", "browserCall", _with_browser_call, [
        Row("result", 1_000_000, json_of, OVER, _result(), "1 MB", quick=False),
        Row("error", 10_000, back=_result()),
    ]),
    ("answerQuestions", "questionSet", _with_question, [
        Row("answers", 10_000, lambda size: {"why": text(size)}, back=False),
    ]),
    ("createAgent", "agent", {"name": "A", "starters": ["Hi"]}, [
        Row("name", 128),
        Row("description", 2000),
        Row("instructions", 100_000),
        Row("model", 200, lambda size: "openai:".ljust(size, "a")),
        Row("fallbackModels", 5, each(lambda name: f"openai:{name}")),
        Row("askTools", 200, names),
        Row("automaticTools", 200, names),
        Row("toolGroups", 20, _routine_grants, OVER, quick=False),
        Row("toolGroups", 100, lambda count: ["memory"] * count, back=False),
        Row("onlyTools", 200, lambda count: [{"group": "memory", "tools": names(count)}]),
        Row("skills", 20, _skills, back=_count("skills"), quick=False),
        Row("starters", 4, names),
        Row("starters.0", 200),
        Row("approvalTimeout", 30 * 86_400, int, stated="30 days"),
        Row("maxSteps", 200, int),
        Row("historyWindow", 50, int),
        Row("concurrency", 1000, int),
    ]),
    ("createRoutine", "routine", {"name": "R", "critic": {"criteria": "C"}}, [
        Row("outputSchema", 32 * KB, schema_of, OVER, stated="32 KB"),
        Row("critic.criteria", 10_000),
    ]),
    ("createRoutine", "routine", {"name": "R", "schedule": {}}, [
        Row("schedule.cron", 500, lambda size: "0" + ",1" * 200 + " 0 1 1 *".rjust(size - 401),
            back=("schedule { cron }", lambda got, _: len(got["schedule"]["cron"]) == 409)),
    ]),
    ("runRoutine", "run", lambda rig: _routine_to_run(rig), [
        Row("input", 256 * KB, json_of, OVER, stated="256 KB"),
        Row("idempotencyKey", 256, back=False),
    ]),
    ("applySetup", "definition", {"kind": "ROUTINE", "name": "R"}, [
        Row("triggers", 20, each(lambda _: {"type": "WEBHOOK"}), OVER, _count("triggers")),
    ]),
    ("createTrigger", "trigger", _with_trigger, [
        Row("continuationKey", 256),
        Row("filter", 32 * KB, _filter, OVER, stated="32 KB"),
        Row("filter.rules", 50, each(lambda name: {"attribute": name, "operator": "IS_SET"})),
        Row("filter.rules.0.attribute", 256),
    ]),
    ("shareDefinition", "definition", _also(_with_routine, level="VIEW"), [
        Row("memberIds", 500, needing(lambda rig, n: rig.members(n)), OVER, False, quick=False),
    ]),
    ("createHostTool", "hostTool", lambda rig: TOOL | {"risk": "READ", "url": rig.host.url}, [
        Row("name", 64, word),
        Row("description", 4000),
        Row("inputSchema", 32 * KB, tool_schema_of, OVER, stated="32 KB"),
        Row("url", 2000, _host_address),
        Row("timeoutSeconds", 600, int),
    ]),
    ("rotateWebhookEndpointSecret", "endpoint", _with_endpoint, [
        Row("overlapSeconds", 604_800, int, back=False),
    ]),
    ("addMcpServer", "server", _also(_with_mcp, headers=[{"name": "A", "value": "b"}]), [
        Row("name", 100, quick=False),
        Row("description", 500, quick=False),
        Row("headers", 10, each(lambda name: {"name": name, "value": "b"}), OVER, False,
            quick=False),
        Row("headers.0.name", 100, word, **_SECRET, quick=False),
        Row("headers.0.value", 4000, word, **_SECRET, quick=False),
    ]),
    ("addMcpServer", "server", _with_oauth, [
        Row("oauth.clientId", 2000, **_SECRET, quick=False),
        Row("oauth.clientSecret", 2000, **_SECRET, quick=False),
        Row("oauth.scopes", 50, names, **_SECRET, quick=False),
    ]),
    ("addMember", "member", {"name": "M", "role": "MEMBER"}, [
        Row("name", 128),
        Row("externalId", 256),
    ]),
    ("createAccessToken", "member", {"externalId": "e"}, [
        Row("externalId", 256),
        Row("name", 128),
        Row("ttlSeconds", 86_400, int, back=False),
    ]),
    ("createApiKey", "apiKey", {}, [Row("name", 128)]),
    ("createCustomRole", "customRole", {"permissions": ["chat"]}, [Row("name", 128)]),
    ("updateWorkspace", "workspace", {}, [Row("name", 128)]),
    ("setOidcIssuer", "oidcIssuer", _with_issuer, [
        Row("issuer", 400),
        Row("audience", 256),
        Row("jwksUrl", 1000, needing(lambda rig, size: _key_address(rig, size))),
    ]),
    ("setBudget", "budget", {"scope": "WORKSPACE", "unit": "TOKENS", "period": "DAY"}, [
        Row("limit", 10**15, float, stated="10^15"),
    ]),
    ("setRetention", "", {}, [Row("quietDays", 36_500, int)]),
    ("createObjectType", "objectType", {"key": "k", "name": "N", "attributes": [NAME]}, [
        Row("key", 64, word, stated="63"),
        Row("name", 100),
        Row("description", 1000),
        Row("attributes", 100, each(lambda name: NAME | {"key": name})),
        Row("attributes.0.key", 64, word, stated="63"),
        Row("attributes.0.name", 100),
    ]),
    ("createObjectType", "objectType",
     {"key": "k", "name": "N", "attributes": [{"key": "c", "type": "CHOICE", "choices": ["a"]}]}, [
        Row("attributes.0.choices", 200, names, OVER),
        Row("attributes.0.choices.0", 100),
    ]),
    ("createRecord", "record", _with_type, [
        Row("values", 64 * KB, lambda size: _record_values(min(size, 73_000)), OVER,
            stated="64 KB"),
        Row("values", 10_000, lambda size: {"name": text(size)}),
        Row("externalId", 255),
    ]),
    ("upsertRecords", "", lambda rig: _no_records(rig), [
        Row("records", 100, each(lambda name: {"type": "deal", "externalId": name}),
            back=_count("results"), quick=False),
    ]),
    ("createRecordComment", "comment", _with_record, [Row("text", 10_000)]),
    ("createDocument", "document", {"title": "T"}, [
        Row("title", 200),
        Row("content", 100_000, text, OVER, quick=False),
    ]),
    ("createSkill", "skill", {}, [
        Row("text", 100_000, lambda size: skill(body="").ljust(size, "a"), OVER, _SKILL),
        Row("text", 10_000, lambda size: skill(more=f"x: {word(size - 26)}\n"), back=_SKILL),
    ]),
    ("updateMemoryPage", "page", lambda rig: _blank_page(rig), [
        Row("text", 4000, lambda size: text(size - len(" [Owner, 2027-01-31]")), OVER,
            ("text", lambda got, sent: got["text"].startswith(sent))),
    ]),
    ("setVariable", "variable", {"scope": "PERSONAL", "key": "K", "value": "v"}, [
        Row("key", 100, lambda size: "K" * size),
        Row("value", 16 * KB, word, OVER, **_SECRET),
    ]),
    ("createLogin", "login", LOGIN | {"origins": ["https://example.com"]}, [
        Row("name", 100),
        Row("origins", 20, each(lambda name: f"https://{name}.example")),
        Row("username", 500),
        Row("password", 1000, **_SECRET),
        Row("totp", 2000, lambda size: TOTP_KEY.ljust(size), **_SECRET),
    ]),
    ("createSlackManifest", "", {}, [
        Row("name", 35, word, back=("manifest", lambda got, sent: sent in str(got))),
    ]),
    ("createGitHubApp", "", lambda rig: {"webUrl": rig.host.url}, [
        Row("name", 34, word, back=("manifest", lambda got, sent: sent in str(got))),
    ]),
    ("addGitHubApp", "installation", _with_github, [
        Row("privateKey", 10_000, lambda size: _private_key(size), **_SECRET, quick=False),
        Row("webhookSecret", 500, word, **_SECRET, quick=False),
        Row("clientId", 200, _client_id, **_SECRET, quick=False),
        Row("clientSecret", 500, word, **_SECRET, quick=False),
    ]),
]
# fmt: on


async def _routine_to_run(rig):
    return {"routineId": await rig.owner.create_routine()}


async def _key_address(rig, characters):
    return f"{(await rig.enter(LocalIssuer())).url}/keys?".ljust(characters, "a")


async def _no_records(rig):
    await _with_type(rig)
    return {}


async def _blank_page(rig):
    return {"subjectId": await id_of(rig.owner), "expectedVersion": 0}


def _private_key(characters):
    key = github.key_pair()[0].strip()
    return f"{word(characters - len(key) - 1)}\n{key}"


def _at(value, steps):
    for step in steps:
        value = value[int(step) if step.isdigit() else step]
    return value


def _selection(kind, steps, value):
    """Down the path, and then the fields that `value` has."""
    if is_leaf_type(kind):
        return ""
    if isinstance(value, list):
        value = value[0]
    wanted = {steps[0]: value} if steps else value
    inner = (
        f"{name} {_selection(get_named_type(kind.fields[name].type), steps[1:], item)}"
        for name, item in wanted.items()
    )
    return f"{{ {' '.join(inner)} }}"


def _limit(mutation, thing, base, row):
    declared, steps = SCHEMA.mutation_type.fields[mutation], row.path.split(".")
    fields = [step for step in steps if not step.isdigit()]

    async def trial(rig, size):
        input = await _given(base, rig)
        value = await _given(row.value, *[rig] * hasattr(row.value, "needs_rig"), size)
        _at(input, steps[:-1])[int(steps[-1]) if steps[-1].isdigit() else steps[-1]] = value
        if row.back is True:
            path = [thing] * bool(thing) + fields
            selection = _selection(get_named_type(declared.type), path, value)[1:-1]
        else:
            selection = row.back[0] if row.back else "__typename"
            selection = f"{thing} {{ {selection} }}" if thing else selection
        kind = get_named_type(declared.args["input"].type).name
        async with rig.trying():
            got = await rig.owner.mutate(mutation, kind, selection, **input)
        got = got[thing] if thing else got
        if row.back:
            assert _at(got, steps) == value if row.back is True else row.back[1](got, value)

    return FieldLimit(
        f"{mutation} {row.path}",
        row.most,
        "",
        trial,
        row.past,
        quick=row.quick,
        path=(mutation, "input", *fields),
        stated=row.stated or f"{row.most:,}",
    )


def _of_query(query, path, most, value=text, past=INVALID, before=None):
    """`query` has one variable, `$v`."""

    async def trial(rig, size):
        await _given(before, rig)
        async with rig.trying():
            await rig.owner.query(query, v=value(size))

    steps = tuple(path.split("."))
    what = " ".join([steps[0], ".".join(steps[1:])])
    return FieldLimit(what, most, "", trial, past, quick=True, path=steps, stated=f"{most:,}")


def _search(path, most):
    root, *steps = path.split(".")
    given = f"filter: {{{steps[1]}: $v}}" if steps[1:] else f"{steps[0]}: $v"
    return _of_query(f"query($v: String!) {{ {root}({given}) {{ __typename }} }}", path, most)


async def _mentions(rig, count):
    invitations = await _invitations(rig, min(count, 999))
    ids = [one["memberId"] for one in invitations]
    session_id = await rig.owner.create_session(invitations=invitations)
    async with rig.trying():
        sent = await rig.owner.mutate(
            "sendMessage",
            "SendMessageInput",
            "message { mentions { id } }",
            sessionId=session_id,
            text="Hi",
            mentions=ids,
        )
    assert {one["id"] for one in sent["message"]["mentions"]} == set(ids)


async def _earlier(rig, count):
    input = await _with_session(rig) | {"question": "Q"}
    input["earlier"] = [{"question": name, "answer": "A"} for name in names(count)]
    query = "subscription($input: AsideInput!) { aside(input: $input) { text } }"
    async with rig.trying(), rig.owner.subscribe(query, input=input) as stream:
        await stream.rest()
    assert all(name in str(rig.model.requests[-1].messages) for name in names(count))


async def _settings(rig, size):
    """No kind takes a text that long, so at the limit it is refused for what it holds."""
    input = await _with_routine(rig) | {"type": "RECORD_CREATED", "settings": json_of(size)}
    async with rig.trying():
        answer = await rig.owner.raw(
            "mutation($i: CreateTriggerInput!) { createTrigger(input: $i) { __typename } }", i=input
        )
    code = answer["errors"][0]["extensions"]["code"]
    return None if code == INVALID else code


_RECORDS = 'query($v: RecordFilterInput) { records(type: "deal", filter: $v) { __typename } }'
_RULE = {"attribute": "name", "operator": "EQUALS", "value": "a"}
_OCCURRENCES = 'query($v: Int) { nextOccurrences(cron: "@daily", timezone: "UTC", count: $v) }'
LIMITS = [
    *(_limit(mutation, thing, base, row) for mutation, thing, base, rows in _TABLE for row in rows),
    *(
        FieldLimit(" ".join(path[::2]), most, "", trial, path=path, stated=stated)
        for path, most, trial, stated in (
            (("sendMessage", "input", "mentions"), 100, _mentions, "100"),
            (("aside", "input", "earlier"), 20, _earlier, "20"),
            (("createTrigger", "input", "settings"), 32 * KB, _settings, "32 KB"),
        )
    ),
    _search("sessions.filter.search", 500),
    _search("members.filter.search", 256),
    _search("searchMessages.query", 500),
    _search("documents.search", 500),
    _search("records.search", 200),
    _search("memoryPages.search", 200),
    _of_query(
        _RECORDS, "records.filter.rules", 50, lambda n: {"rules": [_RULE] * n}, INVALID, _with_type
    ),
    _of_query(
        _RECORDS,
        "records.filter.rules",
        100,
        lambda count: {"rules": [_RULE | {"operator": "IN", "value": names(count)}]},
        OVER,
        _with_type,
    ),
    _of_query(_OCCURRENCES, "nextOccurrences.count", 100, int),
    _of_query("query($v: Int) { dailyActivity(days: $v) { id } }", "dailyActivity.days", 366, int),
]
