"""Who may see a file, and the addresses that stand in for a credential."""

import hmac
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

import structlog
from sqlalchemy import Select, select

from infra.database import Statement, as_row
from infra.disk import lacked_room
from infra.file_store import MissingObject, StoreFailure
from models.files import File, FileState, file_links, files
from models.people import Member, MemberStatus, members
from services.access import ANY_ID, CALLER, ONE_ID, WORKSPACE, Caller, within_visible_sessions
from services.context import Context
from services.errors import Code, Refusal, not_found
from services.standing import Standing

log = structlog.get_logger()

URL_SECONDS = 15 * 60
_URL_STEP_SECONDS = 5 * 60  # for which an address stays the same, so that a picture is not reloaded


def visible_files() -> Select[Any]:
    held = within_visible_sessions(file_links).where(file_links.c.file_id == files.c.id)
    return select(files).where(
        files.c.workspace_id == WORKSPACE,
        files.c.state == FileState.READY,
        (files.c.uploader_id == CALLER) | held.correlate(files).exists(),
    )


_BY_ID = Statement(visible_files().where(files.c.id == ANY_ID), as_row(File))
_READER = Statement(
    select(members).where(members.c.id == ONE_ID, members.c.status == MemberStatus.ACTIVE),
    as_row(Member),
)


async def files_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[File]:
    return await ctx.db.all(_BY_ID, ids=ids, **caller.scope)


async def find_file(ctx: Context, caller: Caller, file_id: str) -> File:
    if not (file_id.isidentifier() and (found := await files_by_id(ctx, caller, [file_id]))):
        raise not_found("file")
    return found[0]


async def content_of(ctx: Context, file: File, start: int, end: int) -> AsyncIterator[bytes]:
    try:
        async for piece in ctx.files.stream(file.id, start, end):
            yield piece
    except StoreFailure as failure:
        raise Refusal(Code.UNAVAILABLE, f"{file.name} {report(file, failure)}.") from None


def report(file: File, failure: BaseException) -> str:
    """Logs the details. Returns what anyone may be told, worded to follow the file's name."""
    log.warning("the file store failed", file_id=file.id, reason=str(failure))
    if lacked_room(failure):
        return "was not kept, since the server's disk is full"
    if isinstance(failure, MissingObject):
        return "is missing from this server's file store, which all servers must share"
    return "is out of reach, since the file store is failing"


def signed_url(ctx: Context, caller: Caller, file_id: str) -> str:
    """It names its reader and their credential, which are checked at each download."""
    expires = int(time.time()) // _URL_STEP_SECONDS * _URL_STEP_SECONDS + URL_SECONDS
    if caller.expires_at:
        expires = min(expires, int(caller.expires_at.timestamp()))
    claim = f"{caller.person().id}.{caller.credential_id}.{expires}"
    return f"{ctx.public_url}/files/{file_id}?token={claim}.{_signature(ctx, file_id, claim)}"


async def bearer_of(ctx: Context, file_id: str, token: str) -> Caller:
    claim, _, signature = token.rpartition(".")
    if hmac.compare_digest(signature.encode(), _signature(ctx, file_id, claim).encode()):
        member_id, credential_id, expires = claim.split(".")
        if time.time() < int(expires) and (member := await ctx.db.first(_READER, wanted=member_id)):
            signer = replace(Caller.of(member), credential_id=credential_id)
            if (await Standing.of(ctx.db, [signer])).is_unchanged:
                return Caller.of(member)  # so that pictures do not use up the key's rate
    message = "This address has expired, or is not valid. Read the file's `url` again."
    raise Refusal(Code.UNAUTHENTICATED, message)


def _signature(ctx: Context, file_id: str, claim: str) -> str:
    signed = repr((file_id, *claim.split("."))).encode()
    return hmac.digest(ctx.keyring.file_urls, signed, "sha256")[:20].hex()
