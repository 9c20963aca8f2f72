"""What OpenAI's endpoints for audio and for pictures share: one POST, answered in one piece."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import aiohttp
import msgspec
from yarl import URL

from engine.providers.base import ProviderError
from engine.providers.client import proxy_for, refusal_in
from engine.providers.failures import fit_to_show
from infra.model_settings import Endpoint
from models.tokens import MAX_CALL_TOKENS

BYTES_A_TOKEN = 4
Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_CALL_TOKENS)]
_CONNECT_SECONDS = 30


class MediaRoute:
    def __init__(self, endpoint: Endpoint, path: str, too_large: str) -> None:
        base = URL(endpoint.base_url)
        self._url = (base / path).with_query(base.query)
        self._proxy = proxy_for(self._url)
        self._key = endpoint.key.get_secret_value() if endpoint.key else ""
        self._too_large = too_large

    async def post(self, data: Any, most_bytes: int) -> bytearray:
        """Raises a `ProviderError` that is fit to show. The caller sets the deadline."""
        headers = {"User-Agent": "antiphon"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        with self._failures():
            async with aiohttp.request(
                "POST",
                self._url,
                data=data,
                headers=headers,
                proxy=self._proxy,
                timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS),
                allow_redirects=False,  # what is sent is for the configured address only
            ) as response:
                if response.status == 413:
                    raise ProviderError("PROVIDER_REFUSED", self._too_large)
                if response.status >= 400:
                    raise await refusal_in(response)
                body = bytearray()
                while len(body) <= most_bytes and (chunk := await response.content.readany()):
                    body += chunk
                return body

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except ProviderError as error:
            raise fit_to_show(error, self._key) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            message = f"The connection to the provider failed ({type(error).__name__})."
            raise ProviderError("PROVIDER_UNAVAILABLE", message, retryable=True) from None


def listed_price(base_url: str, name: str, **used: Any) -> float | None:
    """Audio and pictures have rates of their own, which the catalog does not read. Blocks."""
    from genai_prices import Usage, calc_price

    try:
        cost = calc_price(Usage(**used), name, provider_api_url=base_url).total_price
    except LookupError:
        return None
    return float(cost) or None  # zero means that the unit which is billed was not reported
