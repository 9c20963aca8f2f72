"""What all our signed requests share: the address, the secret, and the Standard Webhooks form."""

import base64
import hmac
from collections.abc import Iterable
from datetime import datetime

from standardwebhooks import Webhook
from yarl import URL

from infra.outbound import AddressRefused
from services.context import Context
from services.errors import check_length, invalid
from services.keyring import Keyring


def web_address(text: str, field: str = "url") -> URL:
    check_length(field, text, 2000)
    try:
        url = URL(text.strip())
        host = url.host or ""  # decoding it can fail too
    except ValueError:
        url, host = URL(), ""
    if url.scheme not in ("http", "https") or not host or " " in host or url.user or url.password:
        raise invalid(field, "must be an http or https address, with no user name or password")
    return url


async def checked_url(ctx: Context, text: str, field: str = "url") -> str:
    url = web_address(text, field)
    try:
        await ctx.outbound.check(url)
    except AddressRefused as refused:
        raise invalid(field, f"is refused: {refused}") from None
    return str(url)


def derived_secret(keyring: Keyring, receiver_id: str, version: int) -> str:
    key = hmac.digest(keyring.webhooks, f"{receiver_id}:{version}".encode(), "sha256")
    return f"whsec_{base64.b64encode(key).decode()}"


def signed_headers(
    secrets: Iterable[str], message_id: str, instant: datetime, body: bytes
) -> dict[str, str]:
    signatures = (Webhook(secret).sign(message_id, instant, body.decode()) for secret in secrets)
    return {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(instant.timestamp())),
        "webhook-signature": " ".join(signatures),
    }


def why_unreachable(error: Exception) -> str:
    """Without the address, which may hold a secret, and which guests and models must not learn."""
    cause = getattr(error, "os_error", None)
    return str(cause) if isinstance(cause, AddressRefused) else type(cause or error).__name__
