"""Turns a recording into text."""

from pathlib import Path

from infra.extraction.formats import Unreadable
from infra.model_settings import ModelSettings
from services.access import Caller
from services.context import Context


class Transcription:
    def __init__(self, settings: ModelSettings) -> None:
        pass

    async def transcribe(self, ctx: Context, caller: Caller, path: Path, media_type: str) -> str:
        raise Unreadable("was not transcribed, since ANTIPHON_TRANSCRIPTION_MODEL is not set")

    async def close(self) -> None:
        pass
