"""One attempt at OpenAI's `/audio/transcriptions`, which other servers offer too."""

import asyncio
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import aiohttp
import msgspec

from engine.providers.base import ProviderError
from engine.providers.openai_media import BYTES_A_TOKEN, Count, MediaRoute
from engine.providers.wire import MAX_EVENT_BYTES, decode
from infra.model_settings import Endpoint
from models.tokens import Usage

_Seconds = Annotated[float, msgspec.Meta(ge=0, le=10**9)]


@dataclass(frozen=True, slots=True)
class Heard:
    """A model is billed by seconds or by tokens, and reports those. Some servers report neither."""

    text: str
    seconds: float | None = None
    input_tokens: int = 0
    audio_tokens: int = 0  # inside the input
    output_tokens: int = 0

    def usage(self) -> Usage:
        if self.input_tokens or self.output_tokens:
            return Usage(self.input_tokens, self.output_tokens, cost_usd=None)
        written = math.ceil(len(self.text.encode(errors="replace")) / BYTES_A_TOKEN)
        return Usage(output_tokens=written, cost_usd=None, estimated=True)


class _Details(msgspec.Struct):
    audio_tokens: Count | None = None


class _Counts(msgspec.Struct):
    seconds: _Seconds | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    input_token_details: _Details | None = None


class _Answer(msgspec.Struct):
    text: str
    duration: _Seconds | None = None
    usage: _Counts | None = None


_ANSWER = msgspec.json.Decoder(_Answer, strict=False)  # some servers quote their numbers


class Transcriptions:
    def __init__(self, endpoint: Endpoint) -> None:
        too_large = "It is larger than the provider takes (25 MB at OpenAI)."
        self._route = MediaRoute(endpoint, "audio/transcriptions", too_large)
        # Only verbose_json has Whisper say how long the audio is, and other models refuse it.
        shape = "verbose_json" if "whisper" in endpoint.name.lower() else "json"
        self._fields = {"model": endpoint.name, "response_format": shape}

    async def create(self, path: Path, media_type: str) -> Heard:
        """Raises a `ProviderError` that is fit to show. The caller sets the deadline."""
        with await asyncio.to_thread(path.open, "rb") as audio:
            form = aiohttp.FormData(self._fields)
            form.add_field("file", audio, filename=_file_name(media_type), content_type=media_type)
            return _read(await self._route.post(form, MAX_EVENT_BYTES))


def _file_name(media_type: str) -> str:
    """OpenAI reads the format from the extension. The person's own name for it stays here."""
    subtype = media_type.partition(";")[0].partition("/")[2].removeprefix("x-")
    return "recording." + {"mpeg": "mp3", "mp4": "m4a"}.get(subtype, subtype)


def _read(body: bytearray) -> Heard:
    try:
        answer = decode(_ANSWER, body)
    except ProviderError:
        message = "The provider's answer is no transcript. Check its base URL."
        raise ProviderError("PROVIDER_BAD_RESPONSE", message) from None
    counts = answer.usage or _Counts()
    read = counts.input_tokens or 0
    audio = (counts.input_token_details or _Details()).audio_tokens
    seconds = counts.seconds or answer.duration
    return Heard(
        answer.text, seconds, read, read if audio is None else audio, counts.output_tokens or 0
    )
