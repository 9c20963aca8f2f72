"""Makes one attempt at one model, over HTTP connections that all calls share."""

import asyncio
import io
import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
import structlog
from yarl import URL

from engine.providers import demo
from engine.providers.anthropic import Anthropic
from engine.providers.base import Prompt, ProviderError, Reply
from engine.providers.failures import failure, fit_to_show, retry_after
from engine.providers.history import without_pictures
from engine.providers.openai_chat import Chat
from engine.providers.openai_responses import Responses
from engine.providers.pace import Pace
from engine.providers.profiles import corrected, is_blind, profile_of
from engine.providers.reading import Reading, open_session
from engine.providers.silence import Silence
from engine.providers.wire import Target, Wire
from infra.memo import remember
from infra.model_settings import DEMO_MODEL, ModelSettings, UnusableModel
from infra.tasks import sized

log = structlog.get_logger()

WIRES: dict[str, type[Wire]] = {"chat": Chat, "responses": Responses, "anthropic": Anthropic}
_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "text/event-stream",
    "Accept-Encoding": "identity",  # a compressor on the way would hold text back
    "User-Agent": "antiphon",
}
_MAX_ROUTES = 1024  # callers choose the names
_MAX_ERROR_BYTES = 64 * 1024
_LARGE_BODY_BYTES = 2**20


@dataclass(slots=True)
class _Route:
    """All that is worked out once for a model."""

    target: Target
    wire: type[Wire]
    url: URL
    proxy: URL | None = field(repr=False)
    key: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)


class Providers:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._routes: dict[str, _Route] = {}
        self._http: aiohttp.ClientSession | None = None
        self._pace = Pace()

    async def complete(self, model: str, prompt: Prompt, reply: Reply) -> None:
        """Stream one answer into `reply`, or raise `ProviderError`. Cancelling hangs up."""
        try:
            if model == DEMO_MODEL:
                await demo.answer(prompt, reply)
            else:
                await self._learn_and_attempt(model, prompt, reply)
        except BaseException:
            reply.finish = None  # even if only the token counts were still to come: no calls
            raise

    async def close(self) -> None:
        if self._http:
            await self._http.close()

    async def _learn_and_attempt(self, model: str, prompt: Prompt, reply: Reply) -> None:
        """A refusal that reveals a quirk is no failure: the request goes again, corrected."""
        route = self._routes.get(model) or self._add_route(model)
        target = route.target
        while True:
            if not target.profile.takes_tools:
                prompt = replace(prompt, tools=())
            if not target.profile.sees:
                prompt = without_pictures(prompt, "this model cannot see pictures")
            request = await sized(len(prompt.entries), route.wire.request, target, prompt)
            body = msgspec.json.encode(request)
            try:
                await self._attempt(route, body, reply)
            except ProviderError as error:
                reply.end_part()
                shown = fit_to_show(error, route.key)
                better = corrected(target.profile, shown.message, bool(prompt.tools))
                if not reply.size and any(entry.pictures for entry in prompt.entries):
                    if is_blind(shown.message):
                        better = replace(target.profile, sees=False)
                    elif shown.code == "PROVIDER_REFUSED" and "image" in shown.message.lower():
                        # It may take others, so nothing is learnt.
                        prompt = without_pictures(prompt, "the provider refused one of them")
                        continue
                if better is None or reply.size:
                    raise shown from None
                if route.target.profile.takes_tools and not better.takes_tools:
                    log.warning("The model refuses tools, and goes on without any", model=model)
                route.target = target = replace(target, profile=better)
            else:
                reply.end_part()
                return

    async def _attempt(self, route: _Route, body: bytes, reply: Reply) -> None:
        seconds = self._settings.model_idle_seconds
        try:
            async with asyncio.timeout(None) as timeout:
                silence = Silence(timeout, seconds, reply)
                try:
                    await self._exchange(route, body, reply, silence)
                finally:
                    silence.cancel()
            problem = "PROVIDER_UNAVAILABLE", "The provider's stream ended before the reply did."
        except TimeoutError:
            problem = "PROVIDER_TIMEOUT", f"The model was silent for {seconds:g} seconds."
        except aiohttp.ClientConnectorError as error:
            problem = "PROVIDER_UNAVAILABLE", f"Cannot reach the provider: {error.os_error}"
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            # Only the name: these errors can quote the request's address and headers.
            reason = type(error).__name__
            problem = "PROVIDER_UNAVAILABLE", f"The connection to the provider broke ({reason})."
        if reply.finish is None:  # otherwise only the token counts can have been lost
            raise ProviderError(*problem, retryable=True)

    async def _exchange(self, route: _Route, body: bytes, reply: Reply, silence: Silence) -> None:
        async with self._session().post(
            route.url,
            data=io.BytesIO(body) if len(body) > _LARGE_BODY_BYTES else body,
            headers=route.headers,
            proxy=route.proxy,
            allow_redirects=False,  # the key is for the configured address only
        ) as response:
            kind = response.headers.get("Content-Type", "")
            if response.status != 200 or kind.startswith(("application/json", "text/html")):
                raise await refusal_in(response)
            if response.headers.get("Server") == "llama.cpp":
                _do_not_reuse(response)
            await Reading(response, route.wire(reply), silence, self._pace).run()

    def _session(self) -> aiohttp.ClientSession:
        if self._http is None:
            self._http = open_session()
        return self._http

    def _add_route(self, model: str) -> _Route:
        try:
            endpoint = self._settings.endpoint(model)
        except UnusableModel as error:
            raise ProviderError("MODEL_UNAVAILABLE", str(error)) from None
        profile = profile_of(endpoint)
        wire = WIRES[profile.wire]
        base = URL(endpoint.base_url)
        url = (base / wire.path).with_query(base.query)
        key = endpoint.key.get_secret_value() if endpoint.key else ""
        headers = _HEADERS | wire.headers(key, profile)
        target = Target(model, endpoint.name, profile)
        route = _Route(target, wire, url, proxy_for(url), key, headers)
        remember(self._routes, model, route, _MAX_ROUTES)
        return route


def proxy_for(url: URL) -> URL | None:
    """Looked up once: aiohttp's `trust_env` does this in a thread for every request."""
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    return URL(proxy if "://" in proxy else f"http://{proxy}")


def _do_not_reuse(response: aiohttp.ClientResponse) -> None:
    """llama.cpp promises keep-alive, yet hangs up after a stream, on the next request if any."""
    if response.connection is not None and response.connection.protocol is not None:
        response.connection.protocol.force_close()


async def refusal_in(response: aiohttp.ClientResponse) -> ProviderError:
    raw = b""
    with suppress(aiohttp.ClientError):  # the status is enough to go on
        while len(raw) < _MAX_ERROR_BYTES and (chunk := await response.content.readany()):
            raw += chunk
    body = raw[:_MAX_ERROR_BYTES].decode(errors="replace")
    with suppress(ValueError, RecursionError):
        body = json.loads(body)
    if response.status >= 400:
        return failure(body, response.status, retry_after(response.headers))
    if isinstance(body, dict) and body.get("error"):
        return failure(body)
    return ProviderError(
        "PROVIDER_BAD_RESPONSE",
        f"The provider answered {response.status} with no event stream. Check its base URL.",
    )
