"""A speech model at a provider: its retries, and what a call costs."""

import asyncio
from dataclasses import replace
from pathlib import Path

import structlog

from engine.providers.base import ProviderError
from engine.providers.openai_audio import Heard, Transcriptions
from engine.providers.openai_media import listed_price
from engine.steps import Retries
from engine.transcription.base import Transcript, not_transcribed
from infra.model_settings import ModelSettings

log = structlog.get_logger()


class RemoteModel:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name = name
        self._endpoint = settings.transcription_endpoint(name)
        self._client = Transcriptions(self._endpoint)
        self._usd_per_minute = settings.transcription_usd_per_minute
        self._first_retry_seconds = settings.model_retry_seconds

    async def has_price(self) -> bool:
        sample = Heard("", seconds=60, input_tokens=1, audio_tokens=1)
        return await self._cost(sample) is not None

    async def transcribe(self, path: Path, media_type: str) -> Transcript:
        retries = Retries([self.name], self._first_retry_seconds)
        while True:
            try:
                heard = await self._client.create(path, media_type)
            except ProviderError as error:
                if not retries.after(error):
                    log.warning("A transcription failed", model=self.name, code=error.code)
                    raise not_transcribed(error.message) from None
                await asyncio.sleep(retries.wait)
            else:
                usage = replace(heard.usage(), cost_usd=await self._cost(heard))
                return Transcript(heard.text, usage)

    async def _cost(self, heard: Heard) -> float | None:
        if self._usd_per_minute == 0:
            return 0.0
        if self._usd_per_minute:
            return None if heard.seconds is None else heard.seconds / 60 * self._usd_per_minute
        if not self._endpoint.base_url.startswith("https:"):
            return None  # self-hosted, so the price list need not be loaded
        return await asyncio.to_thread(
            listed_cost, self._endpoint.base_url, self._endpoint.name, heard
        )


def listed_cost(base_url: str, name: str, heard: Heard) -> float | None:
    return listed_price(
        base_url,
        name,
        audio_seconds=heard.seconds,
        input_audio_seconds=heard.seconds,
        input_tokens=heard.input_tokens,
        input_audio_tokens=min(heard.audio_tokens, heard.input_tokens),
        output_tokens=heard.output_tokens,
    )
