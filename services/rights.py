"""What a caller may do with a definition that they see, as the rules in `access` decide it."""

from dataclasses import dataclass

from infra.database import Queries, Statement
from models.agents import Definition, RunFor, Visibility, definitions
from services.access import (
    ANY_ID,
    Caller,
    editable_by_caller,
    shareable_by_caller,
    usable_by,
    visible_definitions,
)
from services.context import Context
from services.errors import Code, Refusal, not_found


@dataclass(frozen=True, slots=True)
class Rights:
    id: str  # the definition's
    uses: bool
    edits: bool
    shares: bool


_RIGHTS = Statement(
    visible_definitions(deleted=True)
    .where(definitions.c.id == ANY_ID)
    .with_only_columns(
        definitions.c.id,
        usable_by().label("uses"),
        editable_by_caller().label("edits"),
        (shareable_by_caller() & definitions.c.system_key.is_(None)).label("shares"),
    ),
    lambda record: Rights(**record),
)


async def rights_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Rights]:
    return await ctx.db.all(_RIGHTS, ids=ids, **caller.scope)


async def _rights_to(db: Queries, caller: Caller, definition: Definition) -> Rights:
    """Read after the lock, since a statement that waits for one sees the shares as they were."""
    if (found := await db.first(_RIGHTS, ids=[definition.id], **caller.scope)) is None:
        raise not_found(definition.kind.lower())
    return found


async def require_use(db: Queries, caller: Caller, definition: Definition) -> None:
    """Of one that the caller sees. Most are the workspace's, and those cost no query."""
    if definition.visibility == Visibility.WORKSPACE or definition.owner_id == caller.member_id:
        return
    if not (await _rights_to(db, caller, definition)).uses:
        raise Refusal(Code.FORBIDDEN, "You may only view this. Ask its owner for `USE` access.")


async def require_edit(db: Queries, caller: Caller, definition: Definition) -> None:
    if (await _rights_to(db, caller, definition)).edits:
        return
    if caller.member and definition.owner_id == caller.member_id:
        reason = "This needs the `definitions:create` permission."
    elif definition.visibility == Visibility.WORKSPACE:
        reason = "This needs the `definitions:edit` permission."
    elif definition.run_for == RunFor.AUDIENCE:
        reason = "While it runs for an audience, only its owner can change it."
    else:
        reason = "This needs `EDIT` access from its owner, and the `definitions:create` permission."
    raise Refusal(Code.FORBIDDEN, reason)


def require_mutable(definition: Definition) -> None:
    """A system one's editors look after its runs, its memory and its variables, and no more."""
    if definition.system_key:
        message = "The server's agents file declares this, so only its operator can change it."
        raise Refusal(Code.IMMUTABLE, message)


async def require_sharing(db: Queries, caller: Caller, definition: Definition) -> None:
    require_mutable(definition)
    caller.person()
    if not (await _rights_to(db, caller, definition)).shares:
        message = "Only its owner can change who has access, and only while they can edit it."
        raise Refusal(Code.FORBIDDEN, message)
