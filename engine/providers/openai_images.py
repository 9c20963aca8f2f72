"""One attempt at OpenAI's `/images/generations`, which other servers offer too."""

import re
from dataclasses import dataclass

import aiohttp
import msgspec

from engine.providers.base import ProviderError
from engine.providers.openai_media import Count, MediaRoute
from infra.extraction.formats import MAX_FILE_BYTES
from infra.model_settings import Endpoint
from models.tokens import Usage

_MAX_ANSWER_BYTES = MAX_FILE_BYTES * 3 // 2  # it is in Base64
_SIGNATURE = re.compile(rb"(?P<png>\x89PNG)|(?P<jpg>\xff\xd8\xff)|(?P<webp>RIFF....WEBP)", re.S)


@dataclass(frozen=True, slots=True)
class Drawn:
    content: bytes = b""
    usage: Usage | None = None  # if it was reported

    @property
    def extension(self) -> str | None:
        """None if it is no picture, as when a server gives only a link."""
        found = _SIGNATURE.match(self.content)
        return found.lastgroup if found else None


class _Counts(msgspec.Struct):
    input_tokens: Count | None = None
    output_tokens: Count | None = None


class _Picture(msgspec.Struct):
    b64_json: bytes | None = None


class _Answer(msgspec.Struct):
    data: list[_Picture]
    usage: _Counts | None = None


class Images:
    def __init__(self, endpoint: Endpoint) -> None:
        self._route = MediaRoute(endpoint, "images/generations", "The prompt is too long.")
        self._fields = {"model": endpoint.name}
        # The GPT models always answer in Base64, and refuse to be asked for it.
        if "gpt-image" not in endpoint.name.lower():
            self._fields["response_format"] = "b64_json"

    async def create(self, prompt: str, size: str | None) -> Drawn:
        """Raises a `ProviderError` that is fit to show. The caller sets the deadline."""
        fields = self._fields | {"prompt": prompt} | ({"size": size} if size else {})
        body = await self._route.post(aiohttp.JsonPayload(fields), _MAX_ANSWER_BYTES)
        try:
            answer = msgspec.json.decode(body, type=_Answer, strict=False)
        except (ValueError, RecursionError):
            message = "The provider's answer is no picture, or too large. Check its base URL."
            raise ProviderError("PROVIDER_BAD_RESPONSE", message) from None
        content = next((each.b64_json for each in answer.data if each.b64_json), b"")
        if (counts := answer.usage) and counts.output_tokens:
            return Drawn(content, Usage(counts.input_tokens or 0, counts.output_tokens))
        return Drawn(content)
