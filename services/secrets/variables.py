"""Stores, lists and deletes variables. Nothing here gives a value back."""

import re

from sqlalchemy import delete
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement, as_row
from models.base import new_id
from models.secrets import SecretScope, Variable, variables
from services.access import ANY_ID, Caller
from services.audit.recording import record
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found, too_large
from services.permissions import Permission
from services.secrets.access import Holder, changeable_holder, secret_scope, visible_variables
from services.secrets.stock import LOGINS_OF, VARIABLES_OF
from services.takeover import take_over
from services.tools.shelves import restock, restocking
from services.vault import SEAL_BYTES

MAX_VARIABLES = 100
MAX_VALUE_BYTES = 16_384
MAX_TOTAL_BYTES = 131_072  # of one holder's. A process's environment has a limit.

_KEY = re.compile("[A-Z][A-Z0-9_]{0,99}")
# The loader or the shell obeys these before a command begins, or the sandbox sets them.
_RESERVED = re.compile(
    "(LD|BASH|MALLOC)_.*|BASHOPTS|SHELLOPTS|ENV|IFS|PS4|PATH|HOME|PWD|TMPDIR"
    "|GCONV_PATH|GLIBC_TUNABLES|LOCPATH|NLSPATH|E?UID|PPID"
)
_BY_IDS = Statement(visible_variables().where(variables.c.id == ANY_ID), as_row(Variable))


def check_key(key: str) -> None:
    """It is not quoted, since it may be a value in the wrong field."""
    if not _KEY.fullmatch(key):
        raise invalid("key", "must be UPPER_SNAKE_CASE, in 1 to 100 characters, like `API_TOKEN`")
    if _RESERVED.fullmatch(key):
        raise invalid("key", "would change how the sandbox starts its commands. Choose another")


async def variables_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Variable]:
    return await ctx.db.all(_BY_IDS, ids=ids, **secret_scope(caller))


async def list_variables(
    ctx: Context, caller: Caller, scope: SecretScope, definition_id: str | None
) -> list[Variable]:
    only_reads = scope == SecretScope.WORKSPACE and caller.may(Permission.READ_SECRETS)
    if only_reads and definition_id is None:
        holder = Holder(caller.workspace_id, caller.workspace_id)
    else:
        holder = await changeable_holder(ctx.db, caller, scope, definition_id)
    return await ctx.db.all(VARIABLES_OF, **holder.its)


async def existing_keys(
    db: Queries, caller: Caller, scope: SecretScope, definition_id: str | None = None
) -> set[str]:
    """Refuses a caller who could not store a key there."""
    holder = await changeable_holder(db, caller, scope, definition_id)
    return {row.name for row in await db.all(VARIABLES_OF, **holder.its)}


async def set_variable(
    ctx: Context,
    caller: Caller,
    scope: SecretScope,
    definition_id: str | None,
    key: str,
    value: str,
) -> Variable:
    async with ctx.db.transaction() as tx:
        return await store_variable(ctx, tx, caller, scope, definition_id, key, value)


async def store_variable(
    ctx: Context,
    tx: Queries,
    caller: Caller,
    scope: SecretScope,
    definition_id: str | None,
    key: str,
    value: str,
) -> Variable:
    """It locks the workspace's row and the definition's, so call it before locking a session."""
    await restock(tx, caller.workspace_id)
    holder = await changeable_holder(tx, caller, scope, definition_id)
    check_key(key)
    if not value:
        raise invalid("value", "cannot be empty")
    if len(value.encode()) > MAX_VALUE_BYTES:
        raise too_large("value", f"{MAX_VALUE_BYTES:,} bytes")
    row = Variable(
        id=new_id("var"),
        workspace_id=holder.workspace_id,
        holder_id=holder.id,
        member_id=holder.member_id,
        definition_id=definition_id,
        name=key,
        value=await ctx.vault.seal(value),
    )
    await _check_room(tx, holder, row)
    upsert = insert(variables).values(row.model_dump())
    (stored,) = await tx.run(
        upsert.on_conflict_do_update(
            index_elements=["workspace_id", "holder_id", "name"],
            set_={"value": row.value, "updated_at": row.updated_at},
        ).returning(variables)
    )
    row = Variable(**stored)
    await _changed(tx, caller, holder, "variable.set", row)
    return row


async def delete_variable(ctx: Context, caller: Caller, variable_id: str) -> None:
    async with restocking(ctx.db, caller.workspace_id) as tx:
        if (row := await tx.first(_BY_IDS, ids=[variable_id], **secret_scope(caller))) is None:
            raise not_found("variable")
        holder = await changeable_holder(tx, caller, row.scope, row.definition_id)
        await tx.run(delete(variables).where(variables.c.id == row.id))
        await _changed(tx, caller, holder, "variable.deleted", row)


async def _check_room(tx: Queries, holder: Holder, row: Variable) -> None:
    if any(login.name == row.name for login in await tx.all(LOGINS_OF, **holder.its)):
        raise Refusal(Code.CONFLICT, "A login has this name. Choose another key.", field="key")
    after = {each.name: each for each in (*await tx.all(VARIABLES_OF, **holder.its), row)}
    size = sum(len(each.value) - SEAL_BYTES for each in after.values())
    if len(after) > MAX_VARIABLES or size > MAX_TOTAL_BYTES:
        limit = f"{MAX_VARIABLES} variables, of {MAX_TOTAL_BYTES // 1024} KiB in all"
        raise Refusal(Code.LIMIT_EXCEEDED, f"A scope can have {limit}. Delete one first.")


async def _changed(tx: Queries, caller: Caller, holder: Holder, action: str, row: Variable) -> None:
    if holder.definition:
        await take_over(tx, caller, holder.definition)
    elif row.scope == SecretScope.WORKSPACE:
        await record(tx, caller, action, row.id, key=row.name)
