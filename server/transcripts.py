"""Exporting and importing sessions, beside the GraphQL endpoint."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from urllib.parse import quote

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from infra.text import storable
from server.exports import failure_response
from server.gate import Gate
from server.requests import MAX_BODY_BYTES
from services.context import Context
from services.errors import Code, Refusal, invalid
from services.transcripts.exporting import as_json, entries_of, exportable, heading_of
from services.transcripts.importing import import_document
from services.transcripts.markdown import as_markdown

CHUNK_BYTES = 65_536
_FORMS = {"json": (as_json, "application/json"), "md": (as_markdown, "text/markdown")}
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


def routes(ctx: Context, gate: Gate) -> list[Route]:
    async def export(request: Request) -> Response:
        authorization, extension = request.headers.get("authorization"), request.path_params["form"]
        try:
            caller = await gate.admit(authorization)
            if extension not in _FORMS:
                raise Refusal(Code.NOT_FOUND, "End the address in .json or .md.")
            session = await exportable(ctx, caller, request.path_params["id"])
        except Exception as error:
            return failure_response(error)
        write, media_type = _FORMS[extension]

        async def body() -> AsyncGenerator[bytes, None]:
            """An error breaks the response off, so that a part is never taken for the whole."""
            chunk = bytearray()
            async with aclosing(
                write(heading_of(session), entries_of(ctx, caller, session))
            ) as pieces:
                async for piece in pieces:
                    chunk += piece
                    if len(chunk) >= CHUNK_BYTES:
                        await gate.identify(authorization)  # it may have been revoked
                        yield bytes(chunk)
                        chunk.clear()
            yield bytes(chunk)

        headers = _HEADERS | {"content-disposition": _disposition(session.title, extension)}
        return StreamingResponse(body(), headers=headers, media_type=media_type)

    async def import_(request: Request) -> Response:
        try:
            caller = await gate.admit(request.headers.get("authorization"))
            caller.chatting()
            if unknown := request.query_params.keys() - {"agentId"}:
                raise invalid(min(unknown)[:64], "is not a parameter; only `agentId` is")
            agent_id = request.query_params.get("agentId")
            data = await _body(request)
            session = await import_document(ctx, caller, data, agent_id and storable(agent_id))
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return failure_response(error)
        made = {"id": session.id, "title": session.title, "messageCount": session.next_position}
        return JSONResponse(made, 201, _HEADERS)

    return [
        Route("/exports/sessions/{id}.{form}", export),
        Route("/imports/sessions", import_, methods=["POST"]),
    ]


async def _body(request: Request) -> bytes:
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise Refusal(Code.BAD_REQUEST, "Send the file itself as the body, not a form.")
    chunks, size, declared = [], 0, int(request.headers.get("content-length", 0))
    async for chunk in request.stream():
        chunks.append(chunk)
        size += len(chunk)
        if max(size, declared) > MAX_BODY_BYTES:
            raise Refusal(Code.LIMIT_EXCEEDED, "An import can hold at most 32 MB.")
    return b"".join(chunks)


def _disposition(title: str | None, extension: str) -> str:
    """The prefix keeps the name from being one that a system reserves, such as NUL."""
    name = "-".join(["session", *re.findall(r"\w+", title or "")])[:60].rstrip("-")
    plain = name if name.isascii() else "session"
    return (
        f"attachment; filename=\"{plain}.{extension}\"; filename*=UTF-8''{quote(name)}.{extension}"
    )
