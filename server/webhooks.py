"""The endpoint that other systems call to start a run."""

import asyncio
import json
import math
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from datetime import datetime
from email import message_from_bytes, policy
from email.message import Message
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from infra.text import codec_for, decoded, parse_storable_json, storable_json
from models.base import now
from server.errors import format_error
from services.context import Context
from services.errors import Code, Refusal
from services.runs.queueing import MAX_INPUT_BYTES, queue_is_full
from services.webhooks import Delivery, Intake, version_of_token

MAX_KEY_CHARACTERS = 256
MAX_FORM_FIELDS = 1000
MAX_PART_HEADER_CHARACTERS = 2000
_FORM = "application/x-www-form-urlencoded"
_GZIP_OR_DEFLATE = 32 + zlib.MAX_WBITS
_REFUSALS = {
    400: Refusal(Code.BAD_REQUEST, f"`Idempotency-Key` can hold {MAX_KEY_CHARACTERS} characters."),
    404: Refusal(Code.NOT_FOUND, "There is no such webhook. Its address may have been replaced."),
    409: Refusal(Code.INVALID_STATE, "The trigger is off, or its agent is not active."),
    413: Refusal(Code.LIMIT_EXCEEDED, "A webhook's body can hold at most 256 KB."),
    429: queue_is_full(),
}


class WebhookEndpoint:
    def __init__(self, ctx: Context) -> None:
        self._keyring = ctx.keyring
        self._intake = Intake(ctx)

    async def post(self, request: Request) -> Response:
        trigger_id, key = request.path_params["trigger"], request.headers.get("idempotency-key")
        version = version_of_token(self._keyring, trigger_id, request.path_params["token"])
        if version is None or len(key or "") > MAX_KEY_CHARACTERS:
            return _refusal(404 if version is None else 400)
        try:
            body = await _read(request)
            content_type = request.headers.get("content-type", "")
            payload = None if body is None else await _parsed(content_type, body)
            delivery = Delivery(payload, key or None, body is None, secret_version=version)
            await self._intake.receive(trigger_id, delivery)
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            problem = format_error(error)
            status = 503 if problem["extensions"]["code"] == Code.UNAVAILABLE else 500
            return JSONResponse({"errors": [problem]}, status)
        if delivery.spent:
            return _until_reset(delivery.spent)
        if delivery.status != 202:
            return _refusal(delivery.status)
        return JSONResponse({"runId": delivery.run_id}, 202)


def _refusal(status: int) -> Response:
    return JSONResponse({"errors": [format_error(_REFUSALS[status])]}, status)


def _until_reset(spent: Refusal) -> Response:
    wait = datetime.fromisoformat(str(spent.details["resetsAt"])) - now()
    headers = {"retry-after": str(max(1, math.ceil(wait.total_seconds())))}
    return JSONResponse({"errors": [format_error(spent)]}, 429, headers)


async def _read(request: Request) -> bytes | None:
    """None if it is too large, as sent or once unpacked."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_INPUT_BYTES:
            return None
    if "content-encoding" in request.headers:
        with suppress(zlib.error):
            body = zlib.decompressobj(_GZIP_OR_DEFLATE).decompress(body, MAX_INPUT_BYTES + 1)
    return None if len(body) > MAX_INPUT_BYTES else body


async def _parsed(content_type: str, body: bytes) -> Any:
    if "multipart/" in content_type.lower():  # its parser is slow
        return await asyncio.to_thread(_payload, content_type, body)
    return _payload(content_type, body)


def _payload(content_type: str, body: bytes) -> Any:
    header = Message()
    header["content-type"] = content_type
    kind, charset = header.get_content_type(), header.get_content_charset()
    marked = body.startswith((BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE))
    text = decoded(body, json.detect_encoding(body) if marked else charset)
    with suppress(ValueError, LookupError, RecursionError):
        # `curl -d` calls everything a form.
        if kind.endswith(("/json", "+json")) or (kind == _FORM and text.lstrip()[:1] in "{["):
            return parse_storable_json(text)
        if kind == _FORM and "=" in text:
            return _form(_url_encoded(text, charset))
        if kind == "multipart/form-data" and body.count(b"\n--") <= MAX_FORM_FIELDS:
            return _form(_multipart(content_type, body)) or {"raw": text}
    return {"raw": text}


def _url_encoded(text: str, charset: str | None) -> list[tuple[str, str]]:
    """A form that is sent from a file ends in a line break, which belongs to no value."""
    read = partial(parse_qsl, text.strip(), keep_blank_values=True, max_num_fields=MAX_FORM_FIELDS)
    try:
        return read(encoding=codec_for(charset))
    except LookupError:
        return read()


def _multipart(content_type: str, body: bytes) -> list[tuple[str, str]]:
    head = f"Content-Type: {content_type}\r\n\r\n".encode(errors="replace")
    form = message_from_bytes(head + body, policy=policy.HTTP.clone(header_factory=_header))
    fields = []
    for part in form.iter_parts():
        name = part.get_param("name", header="content-disposition")
        content = part.get_payload(decode=True)
        if isinstance(name, str) and isinstance(content, bytes):
            fields.append((name, decoded(content, part.get_content_charset())))
    return fields


def _header(name: str, value: str) -> Any:
    """Parsing one takes time and memory that grow with the square of its length."""
    if len(value) > MAX_PART_HEADER_CHARACTERS:
        raise ValueError("The header is too long.")
    return policy.HTTP.header_factory(name, value)


def _form(fields: list[tuple[str, str]]) -> Any:
    """A name that is repeated gives a list."""
    values: dict[str, list[str]] = {}
    for name, value in fields:
        values.setdefault(name, []).append(value)
    return storable_json(
        {name: each[0] if len(each) == 1 else each for name, each in values.items()}
    )
