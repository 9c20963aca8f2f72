"""Whatever a service that we call answers, the outcome has a code, and no fault is logged."""

import json
import random
from collections import Counter
from contextlib import suppress
from functools import partial

import pytest
from aiohttp import web
from starlette.responses import Response
from yarl import URL

from tests.fuzz import values
from tests.fuzz.conftest import TALLIES, times
from tests.fuzz.settling import settle
from tests.fuzz.values import header
from tests.support import github as gh
from tests.support import slack as sl
from tests.support.client import ApiError
from tests.support.files import upload
from tests.support.issuer import LocalIssuer
from tests.support.mcp import READ, McpServer, add_server
from tests.support.mcp_oauth import Authority
from tests.support.model_server import Call
from tests.support.records import change
from tests.support.speech_server import SpeechServer, silent_wav
from tests.support.web import BRAVE_KEY, ImageServer, SearchServer, Site, use
from tests.test_github import PLACES
from tests.test_mcp import act
from tests.test_mcp_oauth import finish


class Spoiler:
    """Spoils a share of the JSON answers of every stand-in."""

    def __init__(self, seed, faults):
        self._seed, self._faults, self._seen = seed, faults, Counter()
        self._share, self._service = 0, ""

    def body(self, value):
        """Each kind of answer has its own chances, so a seed does not depend on their order."""
        self._seen[kind := " ".join(value) if isinstance(value, dict) else ""] += 1
        rng = random.Random(f"{self._seed} {kind} {self._seen[kind]}")
        if rng.random() >= self._share:
            return json.dumps(value).encode()
        self._faults.next((self._service, body := values.spoiled_json(rng, value)))
        TALLIES[f"spoiled answers of {self._service}"]["sent"] += 1
        return body

    async def through(self, service, steps, share, rounds):
        """The steps must work with sound answers. After that, they may be refused."""
        self._service, self._share = service, 0
        for step in steps:
            await step()
        self._share = share
        for _ in times(rounds):
            for step in steps:
                outcome = "ok"
                try:
                    await step()
                except ApiError as error:  # an INTERNAL one is in the log
                    outcome = error.code
                TALLIES[f"step with {service}"][outcome] += 1
        self._share = 0


@pytest.fixture
def spoiler(seed, faults, fence, monkeypatch):
    def for_aiohttp(value, **options):
        return web.Response(body=made.body(value), content_type="application/json", **options)

    def for_starlette(value, status=200):
        return Response(made.body(value), status, media_type="application/json")

    made = Spoiler(seed, faults)
    monkeypatch.setattr(web, "json_response", for_aiohttp)
    monkeypatch.setattr("tests.support.mcp_oauth.JSONResponse", for_starlette)
    return made


@pytest.fixture
async def server(spoiler, start):
    return await start(models={"screening": False}, rate_limit=0)


async def test_slacks_answers(server, owner, model, http, spoiler, fence, monkeypatch):
    monkeypatch.setattr("integrations.slack.lookups.REMEMBER_SECONDS", 0)

    async def begin():
        await slack.install(owner)
        await slack.watch(owner, agent_id := await owner.create_agent(f"A{len(slack.calls)}"))
        session_id = await owner.create_session(agentId=agent_id, approvalMode="AUTO")
        await owner.ask("Use the tools", sessionId=session_id)
        await slack.say(sl.HELLO, thread=thread)
        await settle(server)

    async def end():
        for each in await owner.query("{ installations { id } }"):
            await gh.act_on(owner, "deleteInstallation", each, "deletedId")

    async with sl.Slack(http) as slack:
        fence(slack.url)
        slack.add_file("F1", "a.txt", b"")  # so no subprocess is started to read it
        thread = slack.write("First", sl.BEN)[0]["event"]["ts"]
        calls = [
            Call("slack_read_messages", {"channel": sl.GENERAL, "threadTs": thread}),
            Call("slack_list_channels", {}),
            Call("slack_find_people", {"query": "a"}),
            Call("slack_download_file", {"fileId": "F1"}),
            Call("slack_send_message", {"channel": sl.GENERAL, "text": "Hi"}),
        ]
        model.answer_with(
            lambda request: (
                calls if "Use the tools" in str(request.body) and not request.results else ["Done."]
            )
        )
        steps = [
            begin,
            partial(slack.link, owner, sl.ADA),
            lambda: owner.query(PLACES, id=slack.installation_id),
            end,
        ]
        await spoiler.through("Slack", steps, 0.2, 2)
        assert {"files.info", "users.list", "chat.postMessage"} <= set(slack.calls)


async def test_githubs_answers(server, owner, http, spoiler, fence):
    app = {}

    async def convert():
        fields = {"name": "A", "organization": "acme", "webUrl": github.url}
        begun = await change(owner, "createGitHubApp", "url manifest", **fields)
        form = {"manifest": json.dumps(begun["manifest"])}
        to = URL(begun["url"]).query["to"]
        async with http.post(to, data=form, allow_redirects=False) as response:
            await gh.finish(owner, response.headers["location"])

    async def add():
        app.update(await gh.add_app(owner, github))

    async def link():
        with suppress(KeyError):  # a spoiled client id gets no redirect
            await gh.link(owner, github, app, "ada")

    async def comment():
        await github.deliver(owner, "issue_comment", gh.commented("ada", str(github.calls)))
        await settle(server)

    async with gh.GitHub(http) as github:
        fence(github.url)
        github.comments["issues/5"] = [gh.post("ben", "Me too", created_at="2027-01-01T00:00:00Z")]
        await gh.watch(owner, await gh.add_app(owner, github), "conversation")
        steps = [
            convert,
            add,
            link,
            lambda: owner.query(PLACES, id=app["id"]),
            comment,
        ]
        await spoiler.through("GitHub", steps, 0.4, 2)
        assert github.calls["user"] and github.calls["comments"]


async def test_an_issuers_answers(owner, spoiler, fence):
    async def sign_in():
        await issuer.trusted_by(owner)
        await owner.using(key=issuer.sign()).query("{ viewer { __typename } }")

    async with LocalIssuer() as issuer:
        fence(issuer.url)
        await spoiler.through("an issuer", [sign_in], 0.25, 10)


async def test_an_authorization_servers_answers(owner, http, spoiler, fence):
    async def connect():
        added = await add_server(owner, name="Wiki", url=mcp.url, oauth={})
        try:
            page = await act(owner, "authorize", added)
            if page.startswith(f"{mcp.origin}/authorization?"):  # and no other
                async with http.get(URL(page, encoded=True), allow_redirects=False) as response:
                    await finish(owner, response.headers["location"])
            authority.access_tokens.clear()
            await act(owner, "refresh", added)
        finally:
            await act(owner, "delete", added)

    async with McpServer() as mcp:
        fence(mcp.url)
        authority = Authority(mcp)
        await spoiler.through("MCP OAuth", [connect], 0.4, 3)
        assert authority.token_requests


async def test_an_mcp_servers_listings_and_results(owner, model, spoiler, fence):
    tool = {"name": "look", "title": "Look", "description": "Looks.", "annotations": READ}
    tool["inputSchema"] = {"type": "object", "properties": {"a": {"type": "string"}}}
    blocks = [
        {"type": "text", "text": "Found"},
        {"type": "resource", "resource": {"uri": "a:b", "text": "B", "mimeType": "text/plain"}},
        {"type": "resource_link", "uri": "a:b", "name": "C"},
    ]
    results = {
        "tools/list": {"tools": [tool], "ttlMs": 0, "cacheScope": "private"},
        "tools/call": {"content": blocks, "structuredContent": {"a": 1}, "isError": False},
    }

    async def answer(request):
        if (result := results.get(request.headers.get("mcp-method"))) is None:
            return None
        id, result = (await request.json())["id"], result | {"resultType": "complete"}
        body = b'{"jsonrpc": "2.0", "id": %b, "result": %b}'
        body %= json.dumps(id).encode(), spoiler.body(result)
        return Response(body, media_type="application/json")

    async def call():
        session_id = await owner.create_session(agentId=agent_id)  # the last may wait for approval
        outcomes.extend(await use(owner, model, session_id, *[("mcp_wiki__look", {})] * 3))

    async with McpServer() as mcp:
        fence(mcp.url)
        mcp.tool("look")
        mcp.front, outcomes = answer, []
        added = await add_server(owner, name="Wiki", url=mcp.url, shared=True)
        agent_id = await owner.create_agent(toolGroups=[added["grant"]])
        await spoiler.through("MCP", [partial(act, owner, "refresh", added), call], 0.7, 3)
        assert "Found" in str(outcomes[0])


async def test_a_web_pages_headers_and_markup(server, owner, model, fence, faults, rng):
    page = b"""<html><meta charset="utf-8"><base href="/a/"><title>A</title><h1>B</h1>
      <ol start="2"><li><a href="b?c">C</a></ol><table><tr><td colspan="2">1</table></html>"""
    agent_id = await owner.create_agent(toolGroups=["web"])
    session_id = await owner.create_session(agentId=agent_id, approvalMode="AUTO")
    async with Site() as site:
        fence(site.url)
        for _ in times(1):
            body = rng.choice([values.spoiled_xml, values.spoiled_bytes])(rng, page)
            kind, to = header(rng, "text/html; charset=utf-8"), header(rng, "/page?a#b")
            faults.next((body, kind, to))
            urls = [
                site.page("/page", body),
                site.page("/typed", page, kind),
                site.redirect("/moved", to),
            ]
            calls = [("fetch_page", {"url": url}) for url in urls]
            for result in await use(owner, model, session_id, *calls):
                TALLIES["parser web page"]["ok" if isinstance(result, dict) else "refused"] += 1
        assert {"/page", "/typed", "/moved"} <= set(site.paths)


async def test_search_picture_and_speech_answers(spoiler, start, model, rng):
    async with SearchServer() as search, ImageServer() as painter, SpeechServer() as speech:
        models = {"image_model": "openai:gpt-image-1", "image_base_url": str(painter.url / "v1")}
        models |= {"transcription_model": "openai:whisper-1", "transcription_base_url": speech.url}
        brave = {"brave_url": str(search.url), "brave_api_key": BRAVE_KEY}
        engine = rng.choice([{"searxng_url": str(search.url)}, brave])
        owner = (await start(models, rate_limit=0, **engine)).owner
        agent_id = await owner.create_agent(automaticTools=["generate_image"])
        session_id = await owner.create_session(agentId=agent_id)
        calls = [("search_web", {"query": "cod"})] * 4 + [("generate_image", {"prompt": "A cod"})]
        steps = [
            partial(use, owner, model, session_id, *calls),
            partial(upload, owner, "a.wav", silent_wav()),
        ]
        await spoiler.through("search, pictures and speech", steps, 1, 1)
        assert search.paths and painter.keys and speech.received
