"""Stores, lists and deletes logins. Nothing here gives a password or a TOTP key back."""

import re
from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete, insert, update
from yarl import URL

from infra.database import Queries, Statement, as_row
from models.base import new_id, now
from models.secrets import Login, SecretScope, logins
from services.access import ANY_ID, Caller
from services.audit.recording import record
from services.context import Context
from services.definitions import revoke_grant
from services.errors import Code, Refusal, check_length, invalid, not_found
from services.secrets.access import Holder, changeable_holder, secret_scope, visible_logins
from services.secrets.reach import login_grant
from services.secrets.stock import LOGINS_OF, VARIABLES_OF
from services.secrets.totp import parse_totp
from services.tools.shelves import restocking

MAX_LOGINS = 50
MAX_ORIGINS = 20
_LENGTHS = {"name": 100, "username": 500, "password": 1000, "totp": 2000}

_VISIBLE = Statement(visible_logins().order_by(logins.c.name, logins.c.id), as_row(Login))
_BY_IDS = Statement(visible_logins().where(logins.c.id == ANY_ID), as_row(Login))


async def list_logins(ctx: Context, caller: Caller) -> list[Login]:
    return await ctx.db.all(_VISIBLE, **secret_scope(caller))


async def logins_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Login]:
    return await ctx.db.all(_BY_IDS, ids=ids, **secret_scope(caller))


async def create_login(
    ctx: Context, caller: Caller, scope: SecretScope, fields: Mapping[str, Any]
) -> Login:
    if scope == SecretScope.DEFINITION:
        raise invalid("scope", "must be WORKSPACE or PERSONAL for a login")
    holder = await changeable_holder(ctx.db, caller, scope)
    row = Login(
        id=new_id("lgn"),
        workspace_id=holder.workspace_id,
        holder_id=holder.id,
        member_id=holder.member_id,
        **await _checked(ctx, fields),
    )
    async with restocking(ctx.db, caller.workspace_id) as tx:
        await _check_room(tx, holder, row)
        await tx.run(insert(logins).values(row.model_dump()))
        await _record(tx, caller, "login.created", row)
    return row


async def update_login(
    ctx: Context, caller: Caller, login_id: str, fields: Mapping[str, Any]
) -> Login:
    async with restocking(ctx.db, caller.workspace_id) as tx:
        before, holder = await _changeable(tx, caller, login_id)
        values = await _checked(ctx, fields) | {"updated_at": now()}
        row = before.model_copy(update=values)
        await _check_room(tx, holder, row)
        await tx.run(update(logins).where(logins.c.id == row.id).values(values))
        await _record(tx, caller, "login.updated", row)
    return row


async def delete_login(ctx: Context, caller: Caller, login_id: str) -> None:
    async with restocking(ctx.db, caller.workspace_id) as tx:
        row, _ = await _changeable(tx, caller, login_id)
        await tx.run(delete(logins).where(logins.c.id == row.id))
        await revoke_grant(tx, row.workspace_id, login_grant(row.id))
        await _record(tx, caller, "login.deleted", row)


async def _changeable(tx: Queries, caller: Caller, login_id: str) -> tuple[Login, Holder]:
    if (row := await tx.first(_BY_IDS, ids=[login_id], **secret_scope(caller))) is None:
        raise not_found("login")
    return row, await changeable_holder(tx, caller, row.scope)


async def _checked(ctx: Context, fields: Mapping[str, Any]) -> dict[str, Any]:
    """A null removes the TOTP key, and leaves any other field as it is."""
    values = {name: each for name, each in fields.items() if each is not None or name == "totp"}
    if "name" in values:
        values["name"] = values["name"].strip()
    for name, most in _LENGTHS.items():
        check_length(name, values.get(name), most)
    if "origins" in values:
        if not 1 <= len(values["origins"]) <= MAX_ORIGINS:
            raise invalid("origins", f"must hold 1 to {MAX_ORIGINS} origins")
        values["origins"] = list(dict.fromkeys(map(_origin, values["origins"])))
    if values.get("totp"):
        parse_totp(values["totp"])
    for name in ("password", "totp"):
        if values.get(name):
            values[name] = await ctx.vault.seal(values[name])
    return values


def _origin(text: str) -> str:
    try:
        url = URL(text.strip())
        is_bare = url.raw_path_qs == "/" and not (url.user or url.password or url.fragment)
        if (
            url.scheme == "https"
            and is_bare
            and re.fullmatch(r"[\w.:-]{1,253}", url.raw_host or "")
        ):
            return str(url.origin())
    except ValueError:
        pass
    raise invalid("origins", "must each be an https origin with no path, like https://example.com")


async def _check_room(tx: Queries, holder: Holder, row: Login) -> None:
    others = [each for each in await tx.all(LOGINS_OF, **holder.its) if each.id != row.id]
    if any(each.name == row.name for each in (*others, *await tx.all(VARIABLES_OF, **holder.its))):
        message = "A login or a variable has this name. Choose a different one."
        raise Refusal(Code.CONFLICT, message, field="name")
    if len(others) >= MAX_LOGINS:
        message = f"A scope can have {MAX_LOGINS} logins. Delete one first."
        raise Refusal(Code.LIMIT_EXCEEDED, message)


async def _record(tx: Queries, caller: Caller, action: str, row: Login) -> None:
    if row.scope == SecretScope.WORKSPACE:
        await record(tx, caller, action, row.id, name=row.name)
