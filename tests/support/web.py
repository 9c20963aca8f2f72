"""A web site, a resolver, and stand-ins for SearXNG, Brave and OpenAI's images API."""

import base64
import socket
from collections import deque
from contextlib import contextmanager

from aiohttp import web
from aiohttp.abc import AbstractResolver
from aiohttp.test_utils import TestServer

from tests.support.model_server import Call
from tests.support.sample_files import picture
from tests.support.speech_server import refusal

BRAVE_KEY = "brave-marker-key"
PICTURE = picture()
SIZES = {
    "gpt-image-1": ("1024x1024", "1536x1024", "1024x1536"),
    "dall-e-3": ("1024x1024", "1792x1024", "1024x1792"),
}


@contextmanager
def fence(monkeypatch):
    """Whatever the guard does, no socket connects beyond 127.0.0.1. Yields the ports reached."""
    connect, ports, strays = socket.socket.connect, [], []

    def fenced(self, address):
        if self.family != socket.AF_UNIX:
            if address[0] != "127.0.0.1":
                strays.append(address)
                raise PermissionError("stopped by the test")
            ports.append(address[1])
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", fenced)
    yield ports
    assert strays == []


class Names(AbstractResolver):
    def __init__(self, addresses=None):
        self.addresses = addresses or {}

    async def resolve(self, host, port=0, family=socket.AF_INET):
        if host not in self.addresses:
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        found = {"hostname": host, "port": port, "proto": 0, "flags": 0}
        return [
            found | {"host": each, "family": socket.AF_INET6 if ":" in each else socket.AF_INET}
            for each in self.addresses[host]
        ]

    async def close(self):
        pass


async def use(client, model, session_id, *calls):
    """Makes the calls, each a name and its arguments, in one step. Gives their results."""
    model.script([Call(*call) for call in calls])
    await client.ask("Go", sessionId=session_id)
    return [call["result"] for call in (await client.calls(session_id))[-len(calls) :]]


async def group(client, name, agent_id):
    query = "query($id: ID) { toolCatalog(agentId: $id) { name held problem tools { name } } }"
    found = next(each for each in await client.query(query, id=agent_id) if each["name"] == name)
    return found["held"], [tool["name"] for tool in found["tools"]], found["problem"]


class Site:
    """`handlers` has an async function for each path."""

    def __init__(self):
        self.handlers, self.paths = {}, []

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._server = TestServer(app)
        await self._server.start_server()
        self.url = self._server.make_url("/")
        return self

    async def __aexit__(self, *exception):
        await self._server.close()

    def page(self, path, body, media_type="text/html", status=200, **headers):
        async def answer(request):
            sent = {name.replace("_", "-"): value for name, value in headers.items()}
            return web.Response(
                body=body, status=status, headers=sent | {"Content-Type": media_type}
            )

        self.handlers[path] = answer
        return str(self.url.with_path(path))

    def redirect(self, path, location, status=302):
        return self.page(path, b"", status=status, Location=location)

    async def _handle(self, request):
        self.paths.append(request.path)
        if request.path not in self.handlers:
            raise web.HTTPNotFound
        return await self.handlers[request.path](request)


class SearchServer(Site):
    """Both services. They find twelve pages, unless asked for "nothing"."""

    def __init__(self):
        super().__init__()
        self.handlers = {"/search": self._searxng, "/res/v1/web/search": self._brave}
        self.formats, self.unresponsive = ["html", "json"], []

    def _hits(self, query, field, text):
        hits = [
            {"url": f"https://found.test/{n}", "title": f"{query} {n}", field: text}
            for n in range(12)
        ]
        return [] if query == "nothing" else hits

    async def _searxng(self, request):
        shape, query = request.query.get("format", "html"), request.query.get("q")
        if shape not in self.formats:
            raise web.HTTPForbidden
        if shape == "html":
            return web.Response(text="<html>", content_type="text/html")
        if not query:
            return web.json_response({"error": "No query"}, status=400)
        hits = self._hits(query, "content", "Fish & chips")
        hits = hits and [{"url": None, "title": "An answer with no page"}, *hits]
        return web.json_response(
            {"query": query, "results": hits, "unresponsive_engines": self.unresponsive}
        )

    async def _brave(self, request):
        query, count = request.query.get("q", ""), int(request.query.get("count", 20))
        code = None
        if request.headers.get("X-Subscription-Token") != BRAVE_KEY:
            code = "SUBSCRIPTION_TOKEN_INVALID"
        elif (
            request.headers.get("Accept", "*/*") not in ("application/json", "*/*")
            or not (0 < len(query) <= 400 and len(query.split()) <= 50)
            or not 1 <= count <= 20
        ):
            code = "VALIDATION"
        if code:
            error = {"type": "ErrorResponse", "error": {"status": 422, "code": code}}
            return web.json_response(error, status=422)
        fish = (
            "Fish" if request.query.get("text_decorations") == "false" else "<strong>Fish</strong>"
        )
        hits = self._hits(query, "description", f"{fish} &amp; chips")[:count]
        return web.json_response({"type": "search"} | ({"web": {"results": hits}} if hits else {}))


class ImageServer(Site):
    def __init__(self):
        super().__init__()
        self.handlers = {"/v1/images/generations": self._generate}
        self.keys = []
        self.script = deque()  # responses, or async handlers, that come before the usual answer

    async def _generate(self, request):
        self.keys.append(request.headers.get("Authorization"))
        if request.content_type != "application/json":
            return refusal(400, "Unsupported content type.")
        sent = await request.json()
        model, gpt = sent["model"], sent["model"].startswith("gpt-image")
        known = {"model", "prompt", "n", "size", *([] if gpt else ["response_format"])}
        if unknown := sent.keys() - known:
            return refusal(400, f"Unknown parameter: '{min(unknown)}'.")
        if sent.get("size", "1024x1024") not in SIZES[model]:
            return refusal(400, f"Invalid size. Supported values are: {SIZES[model]}.")
        if self.script:
            step = self.script.popleft()
            return step if isinstance(step, web.Response) else await step(request)
        made = {"url": str(self.url / "made.png")}
        if gpt or sent.get("response_format") == "b64_json":
            made = {"b64_json": base64.b64encode(PICTURE).decode()}
        usage = {"usage": {"input_tokens": 10, "output_tokens": 4160}} if gpt else {}
        return web.json_response({"created": 1, "data": [made]} | usage)
