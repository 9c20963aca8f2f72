"""Cases for the routes that are not GraphQL. A case's first word is its route's path."""

import csv
import io
import json
import re
import uuid
from functools import cache, partial
from unittest import mock

import graphql

import app
from benchmarks.everything.cases import Case
from server import routes
from tests.support import agui, files, github, sample_files, slack
from tests.support.model_server import DEFAULT_ANSWER
from tests.support.routines import started_by

MESSAGES = 1000
TEXT = b"A line of a report, which says little.\n" * 2**15
UPLOADS = {
    "1 KB of text": ("note.txt", lambda: TEXT[:1000]),
    "1 MB of text": ("report.txt", lambda: TEXT[: 2**20]),
    "a picture of 1 MB": ("noise.png", cache(partial(files.png, 600, 600))),
    "a PDF of 10 pages": ("a.pdf", lambda: sample_files.pdf(*[sample_files.printed("Hi")] * 10)),
}


def uncovered():
    """The paths that the server answers, and that no case names."""
    ctx = mock.MagicMock(trigger_kinds={})  # only to list routes, none of which is called
    ctx.settings.web_dir = None
    app._integrations(ctx)
    schema = graphql.build_schema("type Query { unused: Int }")
    with mock.patch.object(routes, "Starlette") as built:
        routes.build_routes(ctx, schema, mock.Mock(), mock.Mock(), mock.Mock())
    listed = built.call_args.kwargs["routes"]
    named = {case.name.split()[0] for case in CASES}
    # The console's many addresses are one page, from one function.
    handlers = {route.path: getattr(route, "endpoint", route) for route in listed}
    timed = [handler for path, handler in handlers.items() if path in named]
    return [path for path, handler in handlers.items() if handler not in timed]


async def _get(bench, path, status=200):
    """The body, or for a redirection where it leads."""
    owner = bench.owner
    async with owner.http.get(
        owner.url + path.removeprefix(owner.url), headers=owner.headers, allow_redirects=False
    ) as response:
        body = await response.read()
    assert response.status == status, (path, response.status, body[:200])
    return response.headers.get("location", "").encode() or body


def _page(name, holding, path=None, status=200):
    async def call(bench, _):
        assert holding.encode() in await _get(bench, path or name.split()[0], status)

    return Case(name, call)


async def _graphiql(bench, _):
    owner = bench.owner
    status, page, _ = await files.fetch(owner.http, owner.endpoint, accept="text/html")
    assert status == 200 and b"/static/graphiql/main.js" in page


async def _main_script(bench):
    return re.search(r'src="(/static/console/assets/[^"]+)"', (await _get(bench, "/")).decode())[1]


async def _load_script(bench, path):
    assert b"useState" in await _get(bench, path)


async def _webhook(bench):
    return await bench.owner.create_webhook(bench.ids["routine"])


async def _call_webhook(bench, hook):
    assert (await started_by(bench.owner, hook, {"text": "Hello"})).startswith("run_")


async def _upload(name, content, bench, _=None):
    made = await files.upload(bench.owner, name, data := content())
    assert made["size"] == len(data) and made["note"] is None, made
    return made


async def _download(signed, bench, made):
    assert await _get(bench, made["url"] if signed else f"/files/{made['id']}") == TEXT[: 2**20]


async def _export_runs(bench, _):
    body = await _get(bench, f"/exports/runs.csv?definitionId={bench.ids['routine']}")
    assert bench.ids["run"] in [row[0] for row in csv.reader(io.StringIO(body.decode()))]


async def _transcript(bench):
    texts = (f"Message {n}. " + "A few words more. " * 10 for n in range(MESSAGES))
    return await bench.owner.import_session(*texts, agentId=bench.ids["open_agent"])


async def _export_session(form, bench, session_id):
    body = await _get(bench, f"/exports/sessions/{session_id}.{form}")
    assert body.count(b"A few words more. " * 9) == MESSAGES
    return body


async def _exported(bench):
    return await _export_session("json", bench, await _transcript(bench))


async def _import_session(bench, body):
    owner = bench.owner
    url = f"{owner.url}/imports/sessions?agentId={bench.ids['open_agent']}"
    async with owner.http.post(url, data=io.BytesIO(body), headers=owner.headers) as response:
        assert (await response.json()).get("messageCount") == MESSAGES


async def _agui(bench, _):
    options = {"threadId": uuid.uuid4().hex, "params": {"agentId": bench.ids["open_agent"]}}
    events = await agui.run(bench.owner, agui.user("Hello"), **options)
    said = "".join(event["delta"] for event in agui.of_type(events, "TEXT_MESSAGE_CONTENT"))
    assert (said, events[-1]["type"]) == (DEFAULT_ANSWER, "RUN_FINISHED")


async def _slack_event(bench):
    stand_in = bench.stand_ins["slack"]
    await stand_in.watch(bench.owner, bench.ids["routine"], ["message"])
    body = json.dumps(stand_in.write("Hello")[0]).encode()
    return body, slack.signed(body)


async def _github(bench):
    return await bench.stack.enter_async_context(github.GitHub(bench.owner.http))


async def _github_event(bench):
    stand_in = await _github(bench)
    installation = await github.add_app(bench.owner, stand_in)
    await github.watch(bench.owner, installation, "issue_comment")
    body = json.dumps(github.commented("ada", "Hello")).encode()
    return body, github.signed("issue_comment", body, stand_in.webhook_secret)


async def _send_event(service, bench, request):
    body, headers = request
    url = f"{bench.owner.url}/integrations/{service}"
    async with bench.owner.http.post(url, data=body, headers=headers) as response:
        assert (response.status, await response.json()) == (200, {})


async def _begin_github_app(bench):
    fields = {"name": "Timed", "organization": "acme", "webUrl": (await _github(bench)).url}
    return await bench.owner.mutate("createGitHubApp", "CreateGitHubAppInput", "url", **fields)


async def _github_form(bench, begun):
    assert b'name="manifest"' in await _get(bench, begun["url"])


_WITH_A_FILE = partial(_upload, *UPLOADS["1 MB of text"])
_SESSION = f"of {MESSAGES:,} messages"
CASES = [
    _page("/health", '"ok"'),
    _page("/health/live", '"ok"'),
    _page("/health/ready", '"ok"'),
    _page("/metrics", "antiphon_turns_total"),
    _page("/.well-known/jwks.json", '"kid"'),
    _page("/oauth/client.json", '"redirect_uris"'),
    _page("/oauth/{issuer_hash}/callback", "#mcp_callback=", "/oauth/cimd/callback?code=a", 303),
    _page("/integrations/github/callback", "#integration_callback=", status=303),
    _page("/integrations/slack/callback", "#integration_callback=", status=303),
    _page("/ the console's page", '<div id="root">'),
    _page("/widget.js", "customElements"),
    _page("/static/console its icon", "<svg", "/static/console/icon.svg"),
    _page("/static/graphiql its script", "graphiql", "/static/graphiql/main.js"),
    Case("/static/console/assets the main script", _load_script, _main_script),
    Case("/graphql GraphiQL's page", _graphiql),
    Case("/hooks/{trigger}/{token} until accepted", _call_webhook, _webhook),
    *(Case(f"/files uploading {what}", partial(_upload, *file)) for what, file in UPLOADS.items()),
    Case("/files/{id} 1 MB, with a key", partial(_download, False), _WITH_A_FILE),
    Case("/files/{id} 1 MB, by a signed address", partial(_download, True), _WITH_A_FILE),
    Case("/exports/runs.csv of a routine", _export_runs, grows="It holds all its runs."),
    *(
        Case(
            f"/exports/sessions/{{id}}.{{form}} {_SESSION}, as {form}",
            partial(_export_session, form),
            _transcript,
        )
        for form in ("json", "md")
    ),
    Case(f"/imports/sessions {_SESSION}", _import_session, _exported),
    Case("/agui a whole first turn", _agui),
    Case("/integrations/slack until accepted", partial(_send_event, "slack"), _slack_event),
    Case("/integrations/github until accepted", partial(_send_event, "github"), _github_event),
    Case("/integrations/github/new", _github_form, _begin_github_app),
]
