"""The `image` group: a picture from the operator's model, counted and kept as the session's."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import replace
from time import monotonic

import structlog

from engine.providers.base import ProviderError
from engine.providers.demo_images import DemoImages
from engine.providers.openai_images import Drawn, Images
from engine.providers.openai_media import BYTES_A_TOKEN, listed_price
from engine.steps import Retries
from engine.tools.base import Invocation, Outcome, Toolkit
from engine.utility import record_usage, unavailable
from infra.database import Queries
from infra.errors import StartupError
from infra.model_settings import DEMO_MODEL, ModelSettings, UnusableModel
from models.tokens import Usage
from services.context import Context
from services.errors import Code, Refusal
from services.files.produced import as_result, require_room, store_produced
from services.tools.descriptors import Grantable, Group
from services.tools.grants import Scene
from services.tools.web import image_group
from services.turns.commit import whole
from services.usage.allowances import allowances_of, exhaustion, limits_cost

log = structlog.get_logger()

ASSUMED_TOKENS = 1000  # about what OpenAI counts for a square picture of medium quality


class ImageModel:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name = name
        self._endpoint = None if name == DEMO_MODEL else settings.image_endpoint(name)
        self._client = Images(self._endpoint) if self._endpoint else DemoImages()
        self._usd_each = settings.image_usd_each if self._endpoint else 0.0
        self._first_retry_seconds = settings.model_retry_seconds

    async def draw(self, prompt: str, size: str | None) -> Drawn:
        """Only a rate limit is waited out: after any other failure, it may have been billed."""
        retries = Retries([self.name], self._first_retry_seconds)
        while True:
            try:
                return await self._client.create(prompt, size)
            except ProviderError as error:
                if error.code != "PROVIDER_RATE_LIMITED" or not retries.after(error):
                    log.warning("A picture failed", model=self.name, code=error.code)
                    raise unavailable("The image model", error) from None
            await asyncio.sleep(retries.wait)

    async def cost(self, used: Usage) -> float | None:
        if self._usd_each is not None:
            return self._usd_each
        if not (endpoint := self._endpoint) or not endpoint.base_url.startswith("https:"):
            return None  # self-hosted, so the price list need not be loaded
        return await asyncio.to_thread(
            listed_price,
            endpoint.base_url,
            endpoint.name,
            input_tokens=used.input_tokens,
            output_tokens=used.output_tokens,
            output_image_tokens=used.output_tokens,
        )


class ImageTools(Toolkit):
    name = Group.IMAGE

    def __init__(self, ctx: Context, settings: ModelSettings) -> None:
        super().__init__(ctx)
        try:
            self._model = _chosen(settings)
        except UnusableModel as error:
            raise StartupError(f"ANTIPHON_IMAGE_MODEL: {error}") from None
        self._group = image_group(set_up=self._model is not None)

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        return () if owner_id else [self._group]

    async def run(self, invocation: Invocation) -> Outcome:
        model, arguments = self._model, invocation.call.arguments
        assert model
        await self._require_budget(invocation.scene, model)
        await require_room(self.ctx, invocation.session, "The picture", 1)  # before it is billed
        began = monotonic()
        try:
            drawn = await model.draw(arguments["prompt"], arguments.get("size"))
        except asyncio.CancelledError:  # the provider finishes, and bills, without us
            await whole(self.ctx, _count(invocation, model, None, began))
            raise
        await whole(self.ctx, _count(invocation, model, drawn.usage, began))
        if drawn.extension is None:
            raise Refusal(Code.UNAVAILABLE, "The image model gave no PNG, JPEG or WebP in Base64.")
        name = f"picture.{drawn.extension}"
        file = await store_produced(self.ctx, invocation.session, name, drawn.content)
        return Outcome(as_result(file))

    async def _require_budget(self, scene: Scene, model: ImageModel) -> None:
        """As for a step, so a routine can draw where conversations are switched off."""
        caller = scene.caller
        needs_price = any(config.cost_budget for config in scene.grants.configs)
        if caller.workspace_id in self.ctx.budgeted:
            by_member = await allowances_of(self.ctx.db, caller.workspace_id, [caller.member_id])
            if refusal := exhaustion(found := by_member[caller.member_id]):
                raise refusal
            needs_price = needs_price or limits_cost(found)
        if needs_price and await model.cost(Usage(1, ASSUMED_TOKENS)) is None:
            raise Refusal(
                Code.INVALID_STATE,
                f"A cost budget applies, and the price of {model.name} is unknown. "
                "Set it in ANTIPHON_IMAGE_USD_EACH.",
            )


def _chosen(settings: ModelSettings) -> ImageModel | None:
    """There is no default: a key that was set for chat is no consent to pay for pictures."""
    if settings.image_model is None and settings.image_base_url:
        raise UnusableModel("Set it to openai:name to use ANTIPHON_IMAGE_BASE_URL.")
    return ImageModel(settings.image_model, settings) if settings.image_model else None


async def _count(
    invocation: Invocation, model: ImageModel, used: Usage | None, began: float
) -> None:
    duration_ms, call = round((monotonic() - began) * 1000), invocation.call
    if used is None:
        read = math.ceil(len(call.arguments["prompt"].encode()) / BYTES_A_TOKEN)
        used = Usage(read, ASSUMED_TOKENS, estimated=True)
    used = replace(used, cost_usd=await model.cost(used))
    ctx, caller, session = invocation.ctx, invocation.scene.caller, invocation.session
    await record_usage(ctx, caller, session, model.name, used, duration_ms, call.turn_id)
