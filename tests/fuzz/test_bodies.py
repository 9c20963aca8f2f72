"""Spoiled requests to each route and protocol get a coded answer, and leave no failing job."""

import asyncio
import gzip
import io
import json
import re
from contextlib import suppress
from urllib.parse import quote
from zipfile import ZipFile, is_zipfile

import aiohttp
import pytest
from yarl import URL

from tests.fuzz import values
from tests.fuzz.conftest import TALLIES, times
from tests.fuzz.settling import settle
from tests.fuzz.values import header
from tests.support import github as gh
from tests.support import sample_files
from tests.support import slack as sl
from tests.support.client import FOLLOW, PATIENCE_SECONDS, SocketClosed, receive
from tests.support.files import attach, fetch
from tests.support.issuer import AUDIENCE, LocalIssuer

JSON = {"content-type": "application/json"}
ORDER = {"order": {"id": 7, "total": "19.90", "tags": ["a", 1]}, "items": [{"id": "a"}]}
FORM = (
    b"--b\r\nContent-Disposition: form-data; name=\"order\"; filename*=UTF-8''a\r\n"
    b"Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    b"YQ==\r\n--b--\r\n"
)
CHARSETS = ["utf-8", "utf-16", "utf-7", "idna", "punycode", "hex", "undefined", "unicode_escape"]


@pytest.fixture
async def server(faults, fence, start):
    return await start(models={"screening": False}, rate_limit=0)


@pytest.fixture
def send(http, faults, owner):
    async def send(kind, path, body, headers, method="POST", whole=True):
        faults.next((kind, path, headers, body))
        url = URL(path if "://" in path else owner.url + path, encoded=True)
        options = {"allow_redirects": False, "max_field_size": 2**16, "max_line_size": 2**16}
        async with asyncio.timeout(PATIENCE_SECONDS):
            sent = http.request(method, url, data=io.BytesIO(body), headers=headers, **options)
            async with sent as answer:
                text = await (answer.read() if whole else answer.content.readany())
        faults.check_answer(answer.status, text.decode(errors="replace"))
        refused = answer.status >= 300 or b'{"errors"' in text
        TALLIES[f"body {kind}"][f"refused {answer.status}" if refused else "ok"] += 1
        return answer.status, text

    return send


def escaped(text):
    return quote(text[:1500], safe="", errors="surrogatepass")


async def test_webhook_calls(server, owner, send, rng):
    rules = [
        {"attribute": "order.total", "operator": "GREATER_THAN", "value": 5},
        {"attribute": "order.tags", "operator": "CONTAINS", "value": 1},
        {"attribute": "items.0.id", "operator": "IN", "value": ["a", 2.5, None]},
        {"attribute": "order.id", "operator": "NOT_EQUALS", "value": 7},
    ]
    hook = await owner.create_webhook(
        await owner.create_routine(),
        filter={"match": "OR", "rules": rules},
        continuationKey="order.id",
    )
    for _ in times(30):
        kind, body = rng.choice(
            [
                ("application/json", values.spoiled_json(rng, ORDER)),
                ("application/x-www-form-urlencoded", values.spoiled_bytes(rng, b"a=%C3%A9&b=+&a")),
                ("multipart/form-data; boundary=b", values.spoiled_bytes(rng, FORM)),
            ]
        )
        charset = rng.choice(["", "", "; charset=", "; charset*=", "; charset*=a''"])
        kind += charset and charset + rng.choice(CHARSETS)
        headers = {"content-type": header(rng, kind) if rng.random() < 0.2 else kind}
        if rng.random() < 0.2:
            headers["idempotency-key"] = header(rng, "key")
        if rng.random() < 0.1:
            headers["content-encoding"] = "gzip"
            body = values.spoiled_bytes(rng, gzip.compress(body))
        url = hook["webhookUrl"]
        if rng.random() < 0.1:
            start, *ends = url.rsplit("/", 2)
            ends[at] = escaped(values.spoiled_text(rng, ends[at := rng.randrange(2)]))
            url = "/".join([start, *ends])
        await send("trigger webhook", url, body, headers)
    await settle(server)


async def test_slack_events(server, owner, http, send, fence, rng):
    async with sl.Slack(http) as slack:
        fence(slack.url)
        await slack.install(owner)
        kinds = ["mention", "message", "direct_message", "reaction_added", "member_joined"]
        await slack.watch(owner, await owner.create_agent(), kinds)
        thread = await slack.say(sl.HELLO)
        slack.add_file("F1", "a.txt", b"a")
        more = {"files": [{"id": "F1", "name": "a.txt", "size": 1}], "attachments": [{"text": "a"}]}
        reaction = {"type": "reaction_added", "user": sl.ADA, "reaction": "eyes", "event_ts": "1.2"}
        reaction["item"] = {"channel": sl.GENERAL, "ts": thread}
        for _ in times(15):
            said = slack.write(sl.HELLO, thread=rng.choice([thread, None]), **more)
            greeting = {"type": "url_verification", "challenge": "a", "api_app_id": sl.APP}
            payload = rng.choice([*said * 3, sl.envelope(reaction), greeting])
            if "event" in payload and rng.random() < 0.6:
                payload["event"] = values.spoiled(rng, payload["event"])
                body = json.dumps(payload).encode()
            else:
                body = values.spoiled_json(rng, payload)
            headers = sl.signed(body)
            if rng.random() < 0.1:
                headers[name] = header(rng, headers[name := rng.choice(list(headers))])
            await send("Slack event", slack.events_url, body, headers)
        await settle(server)


async def test_github_events(server, owner, http, send, fence, rng):
    async with gh.GitHub(http) as github:
        fence(github.url)
        installation = await gh.add_app(owner, github)
        await gh.watch(owner, installation, "conversation", "code", "ci", "activity")
        for number in times(15):
            payload = gh.commented(rng.choice(["ada", "stranger"]), f"Look {number}")
            payload |= {"ref": "refs/heads/a", "commits": [{"message": "A"}]}
            payload["check_run"] = {"name": "a", "pull_requests": [{"number": 5}]}
            kind = rng.choice(["issue_comment", "issue_comment", "issues", "push", "check_run"])
            body = values.spoiled_json(rng, payload)
            headers = gh.signed(kind, body, github.webhook_secret)
            if rng.random() < 0.1:
                headers[name] = header(rng, headers[name := rng.choice(list(headers))])
            await send("GitHub event", "/integrations/github", body, headers)
        await settle(server)


async def test_ag_ui_runs(server, owner, send, rng):
    for number in times(25):
        said = [
            {"id": "s", "role": "system", "content": "Be brief."},
            {"id": "a", "role": "assistant", "content": "Hi", "toolCalls": [{"id": "c"}]},
            {"id": "t", "role": "tool", "toolCallId": "c", "content": "{}", "error": None},
            {"id": f"u{number}", "role": "user", "content": [{"type": "text", "text": "Hi"}]},
        ]
        run = {
            "threadId": f"thread{rng.randrange(4)}",
            "runId": "run",
            "messages": said[rng.randrange(4) :],
            "tools": [{"name": "pick", "description": "", "parameters": {"type": "object"}}],
            "context": [{"description": "The page", "value": "Home"}],
            "forwardedProps": {"agentId": None, "timezone": "UTC", "cancelOnDisconnect": True},
        }
        if rng.random() < 0.1:
            run["resume"] = [{"interruptId": "a", "status": "resolved", "payload": {"a": 1}}]
        await send("AG-UI run", "/agui", values.spoiled_json(rng, run), owner.headers | JSON)
    await settle(server)


async def test_imports_and_what_is_done_with_them(server, owner, http, send, rng):
    session_id = await owner.create_session(
        metadata={"a": 1}, context=[{"key": "a", "value": "b"}], model="offline:demo"
    )
    await owner.ask("artifact plan", sessionId=session_id)
    await attach(owner, ("a.txt", "Text"), sessionId=session_id)
    address = f"{owner.url}/exports/sessions/{session_id}.json"
    document = json.loads((await fetch(http, address, **owner.headers))[1])
    for _ in times(20):
        body = values.spoiled_json(rng, document)
        status, text = await send("import", "/imports/sessions", body, owner.headers)
        if status == 201:
            id = json.loads(text)["id"]
            path = f"/exports/sessions/{id}.{rng.choice(['json', 'md'])}"
            assert (await send("export", path, b"", owner.headers, "GET"))[0] == 200
            turn = await owner.ask("Go on", sessionId=id, model="openai:test-model")
            assert turn["outcome"] == "COMPLETED"
    await settle(server)


async def test_addresses_and_headers(server, owner, send, rng):
    turn = await attach(owner, ("a.txt", "Text"))
    session_id, (file_id,) = turn["sessionId"], turn["fileIds"]
    viewer = "{ viewer { __typename } }"
    pages = [
        ("/graphql", "", {"query": viewer, "variables": "{}", "operationName": ""}),
        ("/files/{}", file_id, {}),
        ("/files/{}", file_id, {"token": "a.b.c"}),
        ("/exports/sessions/{}.md", session_id, {}),
        ("/exports/runs.csv", "", {"definitionKind": "AGENT", "since": "2027-01-01T00:00:00Z"}),
        ("/integrations/github/callback", "", {"code": "a", "state": "a"}),
        ("/oauth/{}/callback", "cimd", {"code": "a", "state": "a"}),
        ("/assets/{}", "a.js", {}),
    ]
    usual = {"range": "bytes=0-1", "origin": owner.url, "accept": "*/*", "if-none-match": '"a"'}
    for _ in times(40):
        path, part, query = rng.choice(pages)
        given = {"part": part, **query, **usual, **owner.headers}
        given[name] = values.spoiled_text(rng, given[name := rng.choice(list(given))])
        path = path.format(escaped(given["part"]))
        path += "?" + "&".join(f"{name}={escaped(given[name])}" for name in query)
        headers = {n: "".join(filter(str.isprintable, given[n])) for n in (*usual, "authorization")}
        await send("address", path, b"", {n: v[:5000] for n, v in headers.items()}, "GET")
    for _ in times(25):
        request = {"query": FOLLOW, "variables": {"id": session_id, "after": 0}}
        request |= {"operationName": None, "extensions": {"a": {"version": 1}}}
        headers = owner.headers | JSON
        headers["accept"] = rng.choice(["text/event-stream", "multipart/mixed", "*/*"])
        if rng.random() < 0.5:
            headers["last-event-id"], body = header(rng, "1"), json.dumps(request).encode()
        else:
            body = values.spoiled_json(rng, request)
        await send("SSE request", "/graphql", body, headers, whole=False)


async def test_documents(owner, send, rng):
    """The limits on depth and cost read a document before it is validated."""
    good = """query Q($n: Int = 2, $on: Boolean! = true) { a: sessions(first: $n, filter: {}) {
      nodes { ...F @include(if: $on) } } __type(name: "Query") { name } } # A note
      fragment F on Session { id ... on Node { id } messages(last: 1) { nodes { id } } }"""
    words = re.findall(r"\.\.\.|\w+|\s+|.", good)
    for _ in times(60):
        changed = [*words]
        for _ in range(rng.choice([1, 1, 2])):
            at = rng.choice([n for n, word in enumerate(changed) if word.strip()])
            like = [word for word in words if word.isidentifier() == changed[at].isidentifier()]
            others = [rng.choice(values.TEXTS), str(rng.choice(values.NUMBERS)), "", "...F id"]
            changed[at] = rng.choice(rng.choice([like, others]))
        body = json.dumps({"query": "".join(changed)}).encode()
        await send("GraphQL document", "/graphql", body, owner.headers | JSON)


async def test_signed_tokens(owner, send, fence, rng):
    async with LocalIssuer() as issuer:
        fence(issuer.url)
        await issuer.trusted_by(owner)
        for _ in times(40):
            claims = issuer.claims(name="Ada", nbf=1, iat=1, jti="a", aud=[AUDIENCE])
            head = {"kid": "first", "alg": "ES256", "typ": "JWT"}
            parts = [json.dumps(each).encode() for each in (head, claims)]
            at = rng.random() < 0.7
            parts[at] = values.spoiled_json(rng, claims if at else head)
            headers = {"authorization": f"Bearer {issuer.sign_bytes(*parts)}"} | JSON
            await send("signed token", "/graphql", b'{"query": "{viewer{__typename}}"}', headers)


async def test_uploads(server, owner, send, rng):
    """An archive is spoiled inside, where our own readers are."""
    cells = {"A1": "a", "B1": (45_000.5, "d mmm yyyy"), "A2": (0.5, '#,##0.0%;"a"')}
    samples = {
        "a.docx": sample_files.docx(sample_files.paragraph("A", '<pStyle val="Heading1"/>')),
        "a.xlsx": sample_files.xlsx({"One": cells}),
        "a.pdf": sample_files.pdf(sample_files.printed("A")),
        "a.png": sample_files.picture(),
        "a.csv": "a,é\n1,2".encode("utf-16"),
    }
    for _ in times(2):
        name, content = rng.choice([*samples.items()])
        if is_zipfile(io.BytesIO(content)):
            with ZipFile(io.BytesIO(content)) as archive:
                parts = {each: archive.read(each) for each in archive.namelist()}
            parts[part] = values.spoiled_xml(rng, parts[part := rng.choice([*parts])])
            content = sample_files.zipped(parts)
        else:
            content = values.spoiled_bytes(rng, content)
        path = f"/files?name={escaped(rng.choice([name, values.spoiled_text(rng, name)]))}"
        status, text = await send("upload", path, content, owner.headers)
        if status == 201:
            turn = await owner.ask("", fileIds=[json.loads(text)["id"]])
            assert turn["outcome"] == "COMPLETED"
    await settle(server)


async def test_websocket_frames(owner, http, faults, rng):
    follow = {"query": FOLLOW, "variables": {"id": (await owner.ask("Hi"))["sessionId"]}}
    frames = [
        {"type": "connection_init", "payload": owner.headers},
        {"type": "subscribe", "id": "1", "payload": follow},
        {"type": "subscribe", "id": "2", "payload": {"query": "{ viewer { __typename } }"}},
        {"type": "complete", "id": "1"},
        {"type": "pong", "payload": {}},
    ]
    last = {"type": "subscribe", "id": "last", "payload": {"query": "{ __typename }"}}
    for _ in times(30):
        chosen = [frames[0], *rng.sample(frames[rng.random() < 0.9 :], 3)]
        texts = [json.dumps(each) for each in chosen]
        at = rng.randrange(len(texts))
        texts[at] = values.spoiled_json(rng, chosen[at]).decode(errors="replace")
        faults.next(texts)
        async with http.ws_connect(owner.endpoint, protocols=["graphql-transport-ws"]) as socket:
            with suppress(aiohttp.ClientConnectionError):
                for text in [*texts, json.dumps(last)]:
                    await socket.send_str(text)
            try:
                while (frame := await receive(socket)) != {"id": "last", "type": "complete"}:
                    faults.check_answer(200, json.dumps(frame, separators=",:"))
                TALLIES["body WebSocket frames"]["ok"] += 1
            except SocketClosed as closed:
                # 1006 is for a close that the frames after it have overtaken.
                assert closed.code in (4400, 4401, 4403, 4409, 4429, 1006), texts
                TALLIES["body WebSocket frames"][f"closed {closed.code}"] += 1
