"""Putting a recap among the comments of its session's subject, and taking it off again."""

from sqlalchemy import update

from infra.database import INDEX_SCANS, Statement, as_row
from models.recaps import Recap, recaps
from services.access import ONE_ID, Caller
from services.context import Context
from services.errors import Code, Refusal, not_found
from services.recaps import own_recaps, recaps_by_id
from services.records.access import records_by_id
from services.records.changes import Actor
from services.records.comments import MAX_COMMENT_CHARACTERS, add_comment, delete_comment
from services.session_lists import find_session

_LOCK = Statement(
    own_recaps().where(recaps.c.id == ONE_ID).with_for_update(of=recaps), as_row(Recap)
)


async def attach_recap(ctx: Context, caller: Caller, recap_id: str) -> Recap:
    """One that is attached already stays where it is."""
    recap = await _own(ctx, caller, recap_id)
    if recap.comment_id:
        return recap
    session = await find_session(ctx, caller, recap.session_id)
    if not (session and (found := await records_by_id(ctx, caller, [session.subject_id or ""]))):
        message = "The session has no subject that you can see. Set one with `setSessionSubject`."
        raise Refusal(Code.INVALID_STATE, message)
    async with ctx.db.transaction(INDEX_SCANS) as tx:
        if (locked := await tx.first(_LOCK, wanted=recap_id, **caller.scope)) is None:
            raise not_found("recap")
        if locked.comment_id is None:
            comment = await add_comment(tx, Actor(caller), found[0].id, _fitted(locked.text))
            locked.comment_id = comment.id
            its_row = update(recaps).where(recaps.c.id == recap_id)
            await tx.run(its_row.values(comment_id=comment.id))
    return locked


async def detach_recap(ctx: Context, caller: Caller, recap_id: str) -> Recap:
    recap = await _own(ctx, caller, recap_id)
    if recap.comment_id:
        await delete_comment(ctx, caller, recap.comment_id)
    return recap.model_copy(update={"comment_id": None})


async def _own(ctx: Context, caller: Caller, recap_id: str) -> Recap:
    caller.chatting()
    if not (found := await recaps_by_id(ctx, caller, [recap_id])):
        raise not_found("recap")
    return found[0]


def _fitted(text: str) -> str:
    return text if len(text) <= MAX_COMMENT_CHARACTERS else f"{text[: MAX_COMMENT_CHARACTERS - 1]}…"
