"""The HTTP server: records each request, checks it, and plays the next scripted answer."""

import asyncio
import json
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

import msgspec
from aiohttp import web

from engine.providers.client import WIRES
from engine.providers.profiles import profile_of
from engine.providers.wire import Target
from infra.model_settings import ModelSettings
from tests.support.model_server import steps
from tests.support.model_server.anthropic import Anthropic
from tests.support.model_server.chat import Chat
from tests.support.model_server.responses import Responses
from tests.support.model_server.rules import Invalid, pictures_in, require

API_KEY = "test-provider-key"
DEFAULT_MODEL = "openai:test-model"
FORMATS = {"/v1/chat/completions": Chat, "/v1/responses": Responses, "/v1/messages": Anthropic}


@dataclass
class Request:
    path: str
    body: dict
    headers: Mapping[str, str]
    model: str  # without the provider
    client_port: int | None = None
    # (role, text) of those that have text; instructions come first, as "system"
    messages: list[tuple[str, str]] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)  # the names on offer
    results: list[tuple[str, str]] = field(default_factory=list)  # (tool name, text)
    pictures: list[bytes] = field(default_factory=list)


def check(model, prompt):
    """The `Request` that `prompt` makes for `provider:name`, or `Invalid` if it would be refused.

    Chat Completions reasoning is not verified: only the server that wrote it knows it.
    """
    endpoint = _settings_for_checks().endpoint(model)
    profile = profile_of(endpoint)
    writer = WIRES[profile.wire]
    body = msgspec.json.encode(writer.request(Target(model, endpoint.name, profile), prompt))
    path = "/v1/" + writer.path.removeprefix("v1/")
    record = Request(path, json.loads(body), writer.headers(API_KEY, profile), endpoint.name)
    _read(FORMATS[path](record.body, record.headers, None), record)
    return record


@cache
def _settings_for_checks():
    return ModelServer().settings(gemini_api_key=API_KEY, openrouter_api_key=API_KEY)


def _read(wire, record):
    record.messages = wire.messages()
    record.tools = [tool["name"] for tool in wire.tools()]
    record.results = wire.ledger.results  # filled by the check
    require(record.body.get("stream") is True, "Only streaming is served.")
    wire.check()
    said = [m for m in record.body.get("messages") or record.body["input"] if "role" in m]
    lists = [m["content"] for m in said if m["role"] == "user" and isinstance(m["content"], list)]
    record.pictures = pictures_in(wire.model, [block for blocks in lists for block in blocks])


class ModelServer:
    def __init__(self):
        self.url = "http://model-server.invalid"  # until it listens
        self.requests = []
        self.refusals = []  # why each invalid request was refused; scripted refusals are not here
        self.aborted = 0
        self._answers = deque()
        self._unscripted = lambda request: list(steps.DEFAULT_DELTAS)
        self._thoughts = set()
        self._changed = asyncio.Event()

    async def __aenter__(self):
        app = web.Application(client_max_size=64 * 2**20)
        app.add_routes([web.post(path, self._handle) for path in FORMATS])
        self._runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *exception):
        await self._runner.cleanup()

    def env(self):
        """Points every provider here. Gemini and OpenRouter are left without a key."""
        return {
            "ANTIPHON_MODEL": DEFAULT_MODEL,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": API_KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": API_KEY,
            "GEMINI_BASE_URL": f"{self.url}/v1",
            "OPENROUTER_BASE_URL": f"{self.url}/v1",
            "OLLAMA_HOST": self.url,
            "ANTIPHON_SCREENING": "false",  # or it would take a scripted answer, seconds later
        }

    def settings(self, **overrides):
        """`env()` as settings, for a client in this process."""
        fields = {name.removeprefix("ANTIPHON_").lower(): v for name, v in self.env().items()}
        return ModelSettings(**fields | overrides)

    def script(self, *answers):
        """Queue answers for the next valid requests. An answer is a list of steps, or one step."""
        self._answers.extend(answers)

    def answer_with(self, function):
        """Whenever the script is empty, answer with `function(request)`."""
        self._unscripted = function

    async def wait_for_requests(self, count):
        await self._until(lambda: len(self.requests) >= count)

    async def wait_for_aborts(self, count):
        await self._until(lambda: self.aborted >= count)

    async def _until(self, condition):
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def _handle(self, request):
        body = json.loads(await request.read())
        wire = FORMATS[request.path](body, request.headers, self._thoughts)
        port = request.transport.get_extra_info("peername")[1]
        record = Request(request.path, body, request.headers, wire.model, port)
        self.requests.append(record)
        self._changed.set()
        try:
            _read(wire, record)
        except (Invalid, KeyError, TypeError) as error:
            self.refusals.append(repr(error))
            return _refuse(wire, steps.Refuse(getattr(error, "status", 400), str(error)))
        answer = self._answers.popleft() if self._answers else self._unscripted(record)
        try:
            return await _play(request, wire, answer if isinstance(answer, list) else [answer])
        except (asyncio.CancelledError, ConnectionError):
            self.aborted += 1
            self._changed.set()
            raise asyncio.CancelledError from None


async def _play(request, wire, answer):
    def find(kind, default=None):
        return next((step for step in answer if isinstance(step, kind)), default)

    tokens = None if find(steps.NoUsage) else find(steps.Tokens, steps.Tokens())
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    if not find(steps.Refuse):
        await response.prepare(request)
        await response.write(wire.start(tokens).encode())
    for step in answer:
        match step:
            case str():
                await response.write(wire.text(step).encode())
            case steps.Think():
                await response.write(wire.think(step).encode())
            case steps.Call():
                await response.write(wire.call(step).encode())
            case steps.Raw():
                await response.write(step.data)
            case steps.Gate():
                await step.hold()
            case steps.Pause():
                await asyncio.sleep(step.seconds)
            case steps.Refuse():
                return _refuse(wire, step)
            case steps.Cut():
                request.transport.close()
                return response
            case steps.StreamError():
                await response.write_eof(wire.error(step).encode())
                return response
    await response.write_eof(wire.end(find(steps.Finish, steps.Finish()).reason, tokens).encode())
    return response


def _refuse(wire, step):
    headers = {} if step.retry_after is None else {"Retry-After": str(step.retry_after)}
    body = wire.refusal(step.status, step.message, step.code)
    return web.json_response(body, status=step.status, headers=headers)
