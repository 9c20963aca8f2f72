"""A case for each query and mutation of tests/access, and for some that only matter when large.

The selection is every field, two objects deep, in fragments and with `__typename`.
"""

import io
import json
import re
from dataclasses import replace

from benchmarks.everything import preparing
from benchmarks.everything.cases import Case
from tests.access.documents import document
from tests.access.rules import RULES, Rule

DEPTH = 2
NOT_FOUND = re.compile(rb'\{"data":\{"\w+":null\}\}')
# In place of the rules' arguments
INSTEAD = {
    "addGitHubApp": "appId: $app_id, privateKey: $private_key, webhookSecret: $secret, "
    "clientId: $client_id, clientSecret: $secret, webUrl: $github_url",
    "addMcpServer": 'name: "New", url: $mcp_url',
    "deleteObjectType": 'type: "note", deleteRecords: true',
}
MORE_QUERIES = [
    *(
        ("sessions", f"filter: {{{only}}}, orderBy: LAST_ACTIVITY")
        for only in (
            *(f"scope: {each}" for each in ("ALL", "DIRECT", "UNREAD", "MINE", "SHARED_WITH_ME")),
            "archived: true",
            "archived: false",
            "phase: RUNNING",
            "agentId: $open_agent",
            'search: "topic"',
            'search: "nowhere"',
            "outcome: FAILED",
            "workMode: ARCHITECT",
            'metadata: {note: "private-metadata"}',
        )
    ),
    ("searchMessages", 'query: "w1x"'),
    ("searchMessages", 'query: "w1100x"'),
    ("runs", "filter: {definitionKind: ROUTINE, status: FAILED}"),
    ("runs", "filter: {definitionId: $routine, status: CANCELLED}"),
    ("runs", "filter: {definitionId: $routine, status: WAITING}"),
    ("runs", "filter: {definitionKind: ROUTINE, source: MANUAL}"),
    ("members", 'filter: {search: "partner"}'),
    ("members", 'filter: {search: "person"}'),
    ("members", "filter: {role: OWNER}"),
    ("members", "filter: {status: SUSPENDED}"),
    ("documents", 'search: "w1x"'),
    ("memoryPages", 'search: "w1x"'),
    ("memoryPages", None),
    ("webhookDeliveries", "endpointId: $endpoint, status: FAILED"),
]
MORE_MUTATIONS = [
    ("sendMessageAndWait", 'text: "Hi"'),
    ("sendMessageAndWait", 'sessionId: $long_session, text: "Hi"'),
]
# By the start of a case's name: what it must read or write all of, which grows with the workspace.
GROWS = {
    start: why
    for why, starts in {
        "Lists every definition": (
            "activity ",
            "dailyActivity",
            "toolCatalog",
            "console ActivitySummaries",
        ),
        "Adds up a period's runs": (
            "activitySeries",
            "failureGroups",
            "console MonitoredSeries",
            "console MonitoredFailures",
        ),
        "Copies the transcript": ("forkSession (sessionId: $long_session)",),
        "Removes every later message": ("editMessage",),
        "Marks every unread one": ("markAllNotificationsRead",),
        "Deletes every linked account": ("deleteInstallation",),
        "Deletes the record's comments": ("deleteRecord ",),
        "Moves the record's history": ("updateRecord (recordId: $own_record",),
        "Removes every member and key": ("deleteWorkspace",),
    }.items()
    for start in starts
}


def posting(client, query, variables):
    """What `post` takes."""
    return client, json.dumps({"query": query, "variables": variables}).encode()


async def post(_, request):
    """Until the last byte. An answer is parsed only if it may be an error."""
    client, body = request
    headers = client.headers | {"content-type": "application/json"}
    async with client.http.post(client.endpoint, data=io.BytesIO(body), headers=headers) as answer:
        text = await answer.read()
    assert answer.status == 200 and b'"errors":' not in text, json.loads(text)["errors"]
    assert not NOT_FOUND.fullmatch(text), text


def case(name, set_up):
    grows = next((why for start, why in GROWS.items() if name.startswith(start)), "")
    return Case(name, post, set_up, grows)


def _of_rule(rule):
    async def set_up(bench):
        prepare = preparing.BEFORE.get(rule.field)
        fresh = await prepare(bench) if prepare else {}
        literals = bench.world.literals | fresh
        ids = {name: bench.ids[name] for name in rule.names if name not in literals}
        query = document(rule, literals, depth=DEPTH)
        return posting(bench.world.clients[rule.rightful], query, ids)

    return case(f"{rule.field} {rule.node_type or ''}({rule.arguments or ''})", set_up)


def _rules():
    for rule in RULES:
        if rule.field in INSTEAD:
            yield replace(rule, arguments=INSTEAD[rule.field])
        elif rule.kind != "subscription" and not rule.bad_input:
            yield rule
    for kind, more in (("query", MORE_QUERIES), ("mutation", MORE_MUTATIONS)):
        for field, arguments in more:
            yield Rule(__name__, kind, field, arguments, {})


CASES = list({each.name: each for each in map(_of_rule, _rules())}.values())
