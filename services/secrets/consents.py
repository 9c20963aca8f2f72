"""A person's consent that their own secrets reach an agent or a routine."""

from sqlalchemy import delete, select

from infra.database import Queries, Statement
from models.secrets import consents
from services.access import CALLER, ONE_ID, Caller
from services.context import Context
from services.definition_lists import definitions_by_id
from services.definition_locks import lock_visible
from services.errors import Code, Refusal, not_found
from services.secrets.access import in_person
from services.secrets.lifecycle import add_consent

_THEIRS = (consents.c.definition_id == ONE_ID, consents.c.member_id == CALLER)
_SINCE = Statement(
    select(consents.c.from_version).where(*_THEIRS), lambda record: int(record["from_version"])
)
_WITHDRAW = Statement(delete(consents).where(*_THEIRS), dict)


async def consented_from(ctx: Context, caller: Caller, definition_id: str) -> int | None:
    """The first version that the consent covers, if there is one."""
    in_person(caller)
    if not await definitions_by_id(ctx, caller, [definition_id]):
        raise not_found("agent or routine")
    return await _since(ctx.db, caller, definition_id)


async def set_consent(
    ctx: Context, caller: Caller, definition_id: str, given: bool, expected_version: int | None
) -> int | None:
    member = in_person(caller)
    async with ctx.db.transaction() as tx:
        definition = await lock_visible(tx, caller, definition_id, None)
        if not given:
            await tx.all(_WITHDRAW, wanted=definition_id, caller=member.id)
        elif expected_version in (None, definition.version):
            await add_consent(tx, definition, member.id)
        else:
            message = f"It is at version {definition.version} now. Read it again, then decide."
            raise Refusal(Code.CONFLICT, message, field="expectedVersion")
        return await _since(tx, caller, definition_id)


async def _since(db: Queries, caller: Caller, definition_id: str) -> int | None:
    return await db.first(_SINCE, wanted=definition_id, caller=caller.member_id)
