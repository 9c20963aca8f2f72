"""Reads the many shapes of a provider's error as one `ProviderError`."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from engine.providers.base import ProviderError
from infra.text import storable

MAX_MESSAGE_CHARACTERS = 1000

_SECRET = re.compile(r"\b(sk-[\w*.-]{8,}|AIza[\w-]{20,}|Bearer [\w.~+/=-]{8,})|(?<=//)[^/@\s]+@")
_QUOTA = re.compile(
    "insufficient_quota|billing_error|credit.balance|spend_limit|reached your specified api usage"
)
_CONTEXT = re.compile(
    "context_length_exceeded|request_too_large|(prompt|input) is too long|maximum context length"
    "|exceeds? (the )?(available )?context|input token count.*exceeds|maximum model length"
)
_BAD_KEY = re.compile("api key not valid|pass a valid api key")  # Gemini answers these with 400

# An error inside a stream has no HTTP status, so its type or code stands for one.
_STATUSES = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "content_filter": 400,
    "bio_policy": 400,
    "misalignment_policy_violation": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "timeout_error": 408,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}


def failure(body: Any, status: int | None = None, wait: float | None = None) -> ProviderError:
    """`body` is decoded JSON or plain text; `status` is None for an error inside a stream."""
    error = _innermost(body)
    details = error.get("details")
    names = [error.get("code"), error.get("type")]
    names.append(details.get("error_code") if isinstance(details, dict) else None)
    reason = str(error.get("message") or error.get("detail") or "").strip()
    message = reason or f"The provider gave no reason (status {status or 'unknown'})."
    status = status or _status_of(names)
    said = f"{names} {reason[:MAX_MESSAGE_CHARACTERS]}".lower()

    if status == 402 or _QUOTA.search(said):
        return ProviderError("PROVIDER_QUOTA_EXHAUSTED", message)
    if status == 429:
        return ProviderError("PROVIDER_RATE_LIMITED", message, True, wait)
    if status == 413 or _CONTEXT.search(said):
        return ProviderError(
            "CONTEXT_TOO_LONG", f"Start a new session, or pick a larger model. {message}"
        )
    if status == 404 or "model_not_found" in names:
        return ProviderError("MODEL_UNAVAILABLE", message)
    if status in (401, 403) or _BAD_KEY.search(said):
        return ProviderError("PROVIDER_AUTH_FAILED", message)
    if status in (408, 504):
        return ProviderError("PROVIDER_TIMEOUT", message, True, wait)
    if status >= 500 or status == 409:
        return ProviderError("PROVIDER_UNAVAILABLE", message, True, wait)
    return ProviderError("PROVIDER_REFUSED", message)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response asks us to wait."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) / per_second):
                return max(0.0, seconds)
    with suppress(KeyError, ValueError, TypeError, OverflowError):
        until = parsedate_to_datetime(headers["retry-after"])
        return max(0.0, (until - datetime.now(UTC)).total_seconds())
    return None


def fit_to_show(error: ProviderError, key: str) -> ProviderError:
    """The same error without secrets, bounded and storable."""
    message = error.message
    if len(key) >= 8:  # local servers take placeholders such as "x", which any text contains
        message = message.replace(key, "[removed]")
    message = _SECRET.sub("[removed]", message[: 4 * MAX_MESSAGE_CHARACTERS])
    message = storable(message[:MAX_MESSAGE_CHARACTERS])
    return ProviderError(error.code, message, error.retryable, error.retry_after)


def _innermost(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:  # Gemini wraps its error in a list
        body = body[0]
    if isinstance(body, dict) and body.get("error"):
        body = body["error"]
    return body if isinstance(body, dict) else {"message": body}


def _status_of(names: list[Any]) -> int:
    for name in map(str, names):
        if re.fullmatch("[45][0-9][0-9]", name):
            return int(name)
        if name in _STATUSES:
            return _STATUSES[name]
    return 500
