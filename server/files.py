"""Uploads and downloads, streamed beside the GraphQL endpoint."""

import re
from collections.abc import AsyncIterator
from urllib.parse import quote

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from infra.extraction.formats import FileKind
from models.files import File
from server.exports import failure_response
from server.gate import Gate
from services.context import Context
from services.errors import Code, Refusal, invalid
from services.files.reading import bearer_of, content_of, find_file, signed_url
from services.files.uploading import upload

_INERT = {
    "x-content-type-options": "nosniff",
    "content-security-policy": "default-src 'none'; sandbox",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
    "accept-ranges": "bytes",
}
_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")


def routes(ctx: Context, gate: Gate) -> list[Route]:
    async def post(request: Request) -> Response:
        try:
            caller = await gate.admit(request.headers.get("authorization"))
            length = request.headers.get("content-length")
            declared = None if length is None else int(length)
            file = await upload(ctx, caller, _name(request), declared, request.stream())
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return failure_response(error)
        described = {
            "id": file.id,
            "name": file.name,
            "mediaType": file.media_type,
            "kind": file.kind,
            "size": file.size,
            "note": file.note,
            "textPreview": file.text_preview,
            "url": signed_url(ctx, caller, file.id),
        }
        return JSONResponse(described, 201, {"cache-control": "no-store"})

    async def get(request: Request) -> Response:
        file_id, token = request.path_params["id"], request.query_params.get("token")
        try:
            if token is None:
                caller = await gate.admit(request.headers.get("authorization"))
            else:
                gate.count(caller := await bearer_of(ctx, file_id, token))
            return await _download(ctx, await find_file(ctx, caller, file_id), request)
        except Exception as error:
            return failure_response(error)

    return [Route("/files", post, methods=["POST"]), Route("/files/{id}", get)]


def _name(request: Request) -> str:
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise Refusal(Code.BAD_REQUEST, "Send the file itself as the body, not a form.")
    if "name" not in request.query_params:
        raise invalid("name", "is needed, as in /files?name=report.pdf")
    return request.query_params["name"]


async def _download(ctx: Context, file: File, request: Request) -> Response:
    part = _range(request.headers.get("range", ""), file.size)
    start, end = part or (0, file.size)
    if start >= end:
        return Response(None, 416, _INERT | {"content-range": f"bytes */{file.size}"})
    plain_name = re.sub(r"[^\w .()-]", "_", file.name, flags=re.ASCII)
    names = f"filename=\"{plain_name}\"; filename*=UTF-8''{quote(file.name, safe='')}"
    headers = _INERT | {
        "content-disposition": f"attachment; {names}",
        "content-length": str(end - start),
        # A document could be HTML or a script, so it is never said to be one.
        "content-type": "application/octet-stream"
        if file.kind == FileKind.DOCUMENT
        else file.media_type,
    }
    if part:
        headers["content-range"] = f"bytes {start}-{end - 1}/{file.size}"
    pieces = content_of(ctx, file, start, start + 1 if request.method == "HEAD" else end)
    first = await anext(pieces)  # while a failure can still have a status

    async def body() -> AsyncIterator[bytes]:
        yield first
        async for piece in pieces:
            yield piece

    return StreamingResponse(body(), 206 if part else 200, headers)


def _range(header: str, size: int) -> tuple[int, int] | None:
    """HTTP lets a server ignore a range that it does not understand, such as a list."""
    if not (match := _RANGE.fullmatch(header)) or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return max(size - int(last), 0), size
    return int(first), min(int(last) + 1, size) if last else size
