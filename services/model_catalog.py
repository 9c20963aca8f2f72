"""Which models are on offer, how much they can read and what they cost."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from infra.errors import StartupError
from infra.memo import remember
from infra.model_settings import DEMO_MODEL, Endpoint, ModelSettings, UnusableModel
from models.tokens import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo as Listing

_PRICE_LISTS = {"openai-responses": "openai", "gemini": "google"}  # where the name is not ours
_MAX_REMEMBERED = 1024  # callers choose the names


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    provider: str
    context_tokens: int | None
    input_usd_per_million: float | None
    output_usd_per_million: float | None


class ModelCatalog:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._prices = {DEMO_MODEL: (0.0, 0.0), **settings.model_prices}
        self._listings: dict[str, Listing | None] = {}
        self._loading = asyncio.Lock()
        self._successors = _final_successors(settings.model_successors)
        default = settings.model or _default_for(settings)
        for variable, names in {
            "ANTIPHON_MODEL_SUCCESSORS": list(self._successors.values()),
            "ANTIPHON_MODEL": [default],
            "ANTIPHON_MODELS": settings.models,
            "ANTIPHON_UTILITY_MODEL": [settings.utility_model] if settings.utility_model else [],
        }.items():
            for name in names:
                if problem := self.problem(name):
                    raise StartupError(f"{variable}: {problem}")
        self.default = self.current(default)
        self.utility = settings.utility_model
        self.screens = settings.screening
        self.offered = list(dict.fromkeys([self.default, *map(self.current, settings.models)]))

    def current(self, name: str) -> str:
        """The model that answers for `name`: itself, unless it is retired."""
        return self._successors.get(name, name)

    def problem(self, name: str) -> str | None:
        """Why `name` (or its successor) cannot be used here, and what to do about it."""
        name = self.current(name)
        if name != DEMO_MODEL:
            try:
                self._settings.endpoint(name)
            except UnusableModel as error:
                return str(error)
        return None

    async def describe(self, name: str) -> ModelInfo:
        context_tokens = self._settings.model_context_tokens.get(name)
        if context_tokens is None and (listing := await self._listing(name)):
            context_tokens = listing.context_window
        rates = await self._rates(name, input_tokens=0) or (None, None)
        return ModelInfo(name, name.partition(":")[0], context_tokens, rates[0], rates[1])

    async def priced(self, name: str, usage: Usage) -> Usage:
        """The usage of one call with its cost, which is None if the price is unknown."""
        cost = None
        if rates := await self._rates(name, usage.input_tokens):
            fresh = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
            cost = (
                fresh * rates[0]
                + usage.output_tokens * rates[1]
                + usage.cached_tokens * rates[2]
                + usage.cache_write_tokens * rates[3]
            ) / 1e6
        return Usage(
            usage.input_tokens,
            usage.output_tokens,
            usage.cached_tokens,
            usage.cache_write_tokens,
            usage.reasoning_tokens,
            cost,
            usage.estimated,
        )

    async def _rates(self, name: str, input_tokens: int) -> tuple[float, ...] | None:
        """Dollars a million input, output, cached and cache-write tokens, for a call this size."""
        if own := self._prices.get(name):
            return (*own, own[0], own[0])[:4]
        listing = await self._listing(name)
        if listing is None:
            return None
        prices = vars(listing.get_prices(datetime.now(UTC)))
        fresh, output = prices.get("input_mtok"), prices.get("output_mtok")
        if fresh is None or output is None:
            return None
        cached, written = prices.get("cache_read_mtok"), prices.get("cache_write_mtok")
        listed = (fresh, output, cached, written)
        return tuple([_rate(fresh if price is None else price, input_tokens) for price in listed])

    async def _listing(self, name: str) -> "Listing | None":
        if name in self._listings:
            return self._listings[name]
        async with self._loading:  # so that a burst of first turns takes one thread, not all
            if name not in self._listings:
                listing = None
                with suppress(UnusableModel):
                    endpoint = self._settings.endpoint(name)
                    if _may_be_listed(endpoint):
                        listing = await asyncio.to_thread(_look_up, endpoint)
                remember(self._listings, name, listing, _MAX_REMEMBERED)
            return self._listings[name]


def _default_for(settings: ModelSettings) -> str:
    choices = (
        (settings.anthropic_api_key, "anthropic:claude-sonnet-5-6"),
        (settings.openai_api_key, "openai:gpt-6.2-sol"),
        (settings.gemini_api_key, "gemini:gemini-3.8-flash"),
        (settings.openrouter_api_key, "openrouter:anthropic/claude-sonnet-5.6"),
    )
    return next((model for key, model in choices if key), DEMO_MODEL)


def _final_successors(successors: dict[str, str]) -> dict[str, str]:
    final = {}
    for retired in successors:
        chain = [retired]
        while successor := successors.get(chain[-1]):
            if successor in chain:
                raise StartupError(
                    f"ANTIPHON_MODEL_SUCCESSORS: {successor} succeeds itself. Remove a pair."
                )
            chain.append(successor)
        final[retired] = chain[-1]
    return final


def _is_compatible_server(endpoint: Endpoint) -> bool:
    return endpoint.relocated and endpoint.provider.startswith("openai")


def _may_be_listed(endpoint: Endpoint) -> bool:
    """Self-hosted models have no list price, so they need not pay the list's 24 MB of memory."""
    if _is_compatible_server(endpoint):
        return endpoint.base_url.startswith("https:")
    return endpoint.provider != "ollama"


def _look_up(endpoint: Endpoint) -> "Listing | None":
    from genai_prices.data_snapshot import get_snapshot

    # Any server can call its model "gpt-4o": only its address says whose prices apply.
    seller: tuple[str | None, str | None] = (None, endpoint.base_url)
    if not _is_compatible_server(endpoint):
        seller = (_PRICE_LISTS.get(endpoint.provider, endpoint.provider), None)
    try:
        return get_snapshot().find_provider_model(endpoint.name, None, *seller)[1]
    except LookupError:
        return None


def _rate(price: Any, input_tokens: int) -> float:
    """A plain or tiered price. The tier that the input reaches applies to all of a call."""
    for tier in reversed(getattr(price, "tiers", ())):
        if input_tokens > tier.start:
            return float(tier.price)
    return float(getattr(price, "base", price))
