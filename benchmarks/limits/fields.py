"""The limits on input fields. Each is also in its field's description, where users read it."""

from benchmarks.limits import field_values as make
from benchmarks.limits.cases import INVALID, KB, OVER, json_of, names, text, word
from benchmarks.limits.field_trials import (
    FieldLimit,
    Row,
    needing,
    of_mutation,
    of_query,
    of_search,
)
from benchmarks.limits.field_values import LOGIN, NAME, PAIR, TOOL, each, skill
from tests.support.secrets import TOTP_KEY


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
        Row("invitations", 999, make.invitations, OVER, quick=False,
            back=("participantCount", lambda got, sent: got["participantCount"] == len(sent) + 1)),
    ]),
    ("createSession", "session", make.with_invitation, [
        Row("invitations.0.note", 500, back=False),
    ]),
    ("importSession", "session", {}, [
        Row("messages", 10_000, each(lambda name: {"role": "USER", "text": name}), OVER,
            (_LAST, lambda got, sent: got["messages"]["nodes"][0]["position"] == len(sent) - 1),
            quick=False),
    ]),
    ("forkSession", "session",
     make.also(make.with_session, aside={"question": "Q", "answer": "A"}), [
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
        Row("fileIds", 10, make.files, OVER, quick=False,
            back=("parts { __typename }", lambda got, sent: len(got["parts"]) == len(sent) + 1)),
    ]),
    ("sendMessage", "message", make.with_pick, [
        Row("picks", 5, make.picks, OVER, _count("picks")),
        Row("picks.0.value", 10_000, text, OVER),
    ]),
    ("decideApproval", "approval", make.also(make.with_approval, approve=False), [
        Row("reason", 10_000),
    ]),
    ("decideApproval", "approval", make.also(make.with_approval, approve=True), [
        Row("arguments", 1_000_000, json_of, OVER, quick=False),
    ]),
    ("submitBrowserResult", "browserCall", make.with_browser_call, [
        Row("result", 1_000_000, json_of, OVER, _result(), quick=False),
        Row("error", 10_000, back=_result()),
    ]),
    ("answerQuestions", "questionSet", make.with_question, [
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
        Row("toolGroups", 20, make.routine_grants, OVER, quick=False),
        Row("toolGroups", 100, lambda count: ["memory"] * count, back=False),
        Row("onlyTools", 200, lambda count: [{"group": "memory", "tools": names(count)}]),
        Row("skills", 20, make.skills, back=_count("skills"), quick=False),
        Row("starters", 4, names),
        Row("starters.0", 200),
        Row("approvalTimeout", 30 * 86_400, int, stated="30 days"),
        Row("maxSteps", 200, int),
        Row("historyWindow", 50, int),
        Row("concurrency", 1000, int),
    ]),
    ("createRoutine", "routine", {"name": "R", "critic": {"criteria": "C"}}, [
        Row("outputSchema", 32 * KB, make.schema_of, OVER, stated="32 KB"),
        Row("critic.criteria", 10_000),
    ]),
    ("createRoutine", "routine", {"name": "R", "schedule": {}}, [
        Row("schedule.cron", 500, lambda size: "0" + ",1" * 200 + " 0 1 1 *".rjust(size - 401),
            back=("schedule { cron }", lambda got, _: len(got["schedule"]["cron"]) == 409)),
    ]),
    ("runRoutine", "run", make.routine_to_run, [
        Row("input", 256 * KB, json_of, OVER, stated="256 KB"),
        Row("idempotencyKey", 256, back=False),
    ]),
    ("applySetup", "definition", {"kind": "ROUTINE", "name": "R"}, [
        Row("triggers", 20, each(lambda _: {"type": "WEBHOOK"}), OVER, _count("triggers")),
    ]),
    ("createTrigger", "trigger", make.with_trigger, [
        Row("continuationKey", 256),
        Row("filter", 32 * KB, make.filter, OVER, stated="32 KB"),
        Row("filter.rules", 50, each(lambda name: {"attribute": name, "operator": "IS_SET"})),
        Row("filter.rules.0.attribute", 256),
    ]),
    ("shareDefinition", "definition", make.also(make.with_routine, level="VIEW"), [
        Row("memberIds", 500, needing(lambda rig, n: rig.members(n)), OVER, False, quick=False),
    ]),
    ("createHostTool", "hostTool", lambda rig: TOOL | {"risk": "READ", "url": rig.host.url}, [
        Row("name", 64, word),
        Row("description", 4000),
        Row("inputSchema", 32 * KB, make.tool_schema_of, OVER, stated="32 KB"),
        Row("url", 2000, make.host_address),
        Row("timeoutSeconds", 600, int),
    ]),
    ("rotateWebhookEndpointSecret", "endpoint", make.with_endpoint, [
        Row("overlapSeconds", 604_800, int, back=False),
    ]),
    ("addMcpServer", "server", make.also(make.with_mcp, headers=[{"name": "A", "value": "b"}]), [
        Row("name", 100, quick=False),
        Row("description", 500, quick=False),
        Row("headers", 10, each(lambda name: {"name": name, "value": "b"}), OVER, False,
            quick=False),
        Row("headers.0.name", 100, word, **_SECRET, quick=False),
        Row("headers.0.value", 4000, word, **_SECRET, quick=False),
    ]),
    ("addMcpServer", "server", make.with_oauth, [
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
    ("setOidcIssuer", "oidcIssuer", make.with_issuer, [
        Row("issuer", 400),
        Row("audience", 256),
        Row("jwksUrl", 1000, make.key_address),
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
    ("createRecord", "record", make.with_type, [
        Row("values", 64 * KB, lambda size: make.record_values(min(size, 73_000)), OVER,
            stated="64 KB"),
        Row("values", 10_000, lambda size: {"name": text(size)}),
        Row("externalId", 255),
    ]),
    ("upsertRecords", "", make.no_records, [
        Row("records", 100, each(lambda name: {"type": "deal", "externalId": name}),
            back=_count("results"), quick=False),
    ]),
    ("createRecordComment", "comment", make.with_record, [Row("text", 10_000)]),
    ("createDocument", "document", {"title": "T"}, [
        Row("title", 200),
        Row("content", 100_000, text, OVER, quick=False),
    ]),
    ("createSkill", "skill", {}, [
        Row("text", 100_000, lambda size: skill(body="").ljust(size, "a"), OVER, _SKILL),
        Row("text", 10_000, lambda size: skill(more=f"x: {word(size - 26)}\n"), back=_SKILL),
    ]),
    ("updateMemoryPage", "page", make.blank_page, [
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
    ("addGitHubApp", "installation", make.with_github, [
        Row("privateKey", 10_000, make.private_key, **_SECRET, quick=False),
        Row("webhookSecret", 500, word, **_SECRET, quick=False),
        Row("clientId", 200, make.client_id, **_SECRET, quick=False),
        Row("clientSecret", 500, word, **_SECRET, quick=False),
    ]),
]
# fmt: on


async def _mentions(rig, count):
    invitations = await make.invitations(rig, min(count, 999))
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
    input = await make.with_session(rig) | {"question": "Q"}
    input["earlier"] = [{"question": name, "answer": "A"} for name in names(count)]
    query = "subscription($input: AsideInput!) { aside(input: $input) { text } }"
    async with rig.trying(), rig.owner.subscribe(query, input=input) as stream:
        await stream.rest()
    assert all(name in str(rig.model.requests[-1].messages) for name in names(count))


async def _settings(rig, size):
    """No kind takes a text that long, so at the limit it is refused for what it holds."""
    input = await make.with_routine(rig) | {"type": "RECORD_CREATED", "settings": json_of(size)}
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
    *(
        of_mutation(mutation, thing, base, row)
        for mutation, thing, base, rows in _TABLE
        for row in rows
    ),
    *(
        FieldLimit(" ".join(path[::2]), most, "", trial, path=path, stated=stated)
        for path, most, trial, stated in (
            (("sendMessage", "input", "mentions"), 100, _mentions, "100"),
            (("aside", "input", "earlier"), 20, _earlier, "20"),
            (("createTrigger", "input", "settings"), 32 * KB, _settings, "32 KB"),
        )
    ),
    of_search("sessions.filter.search", 500),
    of_search("members.filter.search", 256),
    of_search("searchMessages.query", 500),
    of_search("documents.search", 500),
    of_search("records.search", 200),
    of_search("memoryPages.search", 200),
    of_query(
        _RECORDS,
        "records.filter.rules",
        50,
        lambda n: {"rules": [_RULE] * n},
        INVALID,
        make.with_type,
    ),
    of_query(
        _RECORDS,
        "records.filter.rules",
        100,
        lambda count: {"rules": [_RULE | {"operator": "IN", "value": names(count)}]},
        OVER,
        make.with_type,
    ),
    of_query(_OCCURRENCES, "nextOccurrences.count", 100, int),
    of_query("query($v: Int) { dailyActivity(days: $v) { id } }", "dailyActivity.days", 366, int),
]
