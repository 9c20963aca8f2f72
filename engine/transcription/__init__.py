"""Turns a recording into text, with the model that the operator chose, and counts the call."""

import asyncio
from dataclasses import asdict
from pathlib import Path
from time import monotonic

import structlog
from sqlalchemy import insert

from engine.transcription.base import SpeechModel, Transcript, not_transcribed
from engine.transcription.local import LOCAL_PREFIXES, LocalWhisper
from engine.transcription.remote import RemoteModel
from infra.errors import StartupError
from infra.extraction.formats import Unreadable
from infra.model_settings import ModelSettings, UnusableModel
from infra.text import storable
from models.base import new_id, now
from models.turns import Call, usage
from services.access import Caller
from services.context import Context
from services.errors import Refusal
from services.turns.commit import whole
from services.usage.allowances import allowances_of, limits_cost
from services.usage.budgets import require_room

log = structlog.get_logger()


class Transcription:
    def __init__(self, settings: ModelSettings) -> None:
        self._seconds = settings.transcription_seconds
        try:
            self._model = _chosen(settings)
        except UnusableModel as error:
            raise StartupError(f"ANTIPHON_TRANSCRIPTION_MODEL: {error}") from None

    async def transcribe(self, ctx: Context, caller: Caller, path: Path, media_type: str) -> str:
        if (model := self._model) is None:
            raise not_transcribed("ANTIPHON_TRANSCRIPTION_MODEL is not set on this server")
        await _require_room(ctx, caller, model)
        began = monotonic()
        try:
            async with asyncio.timeout(self._seconds):
                heard = await model.transcribe(path, media_type)
        except TimeoutError:
            log.warning("A transcription ran out of time", model=model.name)
            raise not_transcribed(f"it took longer than {self._seconds:g} seconds") from None
        await whole(ctx, _record(ctx, caller, model, heard, monotonic() - began))
        if not (text := storable(heard.text).strip()):
            raise Unreadable("has no speech that could be recognised")
        return text


def _chosen(settings: ModelSettings) -> SpeechModel | None:
    """There is no default: a key that was set for chat is no consent to send voices out."""
    name = settings.transcription_model
    if name is None:
        if settings.transcription_base_url:
            raise UnusableModel("Set it to openai:name to use ANTIPHON_TRANSCRIPTION_BASE_URL.")
        return None
    if name.startswith(LOCAL_PREFIXES):
        return LocalWhisper(name, settings.transcription_seconds)
    return RemoteModel(name, settings)


async def _require_room(ctx: Context, caller: Caller, model: SpeechModel) -> None:
    try:
        await require_room(ctx, caller)
    except Refusal as refusal:
        raise not_transcribed(refusal.message) from None
    if caller.workspace_id not in ctx.budgeted or await model.has_price():
        return
    (found,) = (await allowances_of(ctx.db, caller.workspace_id, [caller.member_id])).values()
    if limits_cost(found):
        raise not_transcribed(
            f"A cost budget applies, and the price of {model.name} is unknown. "
            "Set it in ANTIPHON_TRANSCRIPTION_USD_PER_MINUTE."
        )


async def _record(
    ctx: Context, caller: Caller, model: SpeechModel, heard: Transcript, seconds: float
) -> None:
    call = Call(
        id=new_id("use"),
        workspace_id=caller.workspace_id,
        member_id=caller.member_id,
        model=model.name,
        duration_ms=round(seconds * 1000),
        created_at=now(),
        **asdict(heard.usage),
    )
    await ctx.db.run(insert(usage).values(call.model_dump()))
