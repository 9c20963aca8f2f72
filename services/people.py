"""Workspaces, members and their preferences."""

from sqlalchemy import Text, bindparam, select, update
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement, as_record, as_row
from models.base import new_id
from models.people import Member, Role, Workspace, members, workspaces
from models.signals import AccessChanged
from services.access import ANY_ID, CALLER, WORKSPACE, Caller, visible_members
from services.context import Context
from services.errors import check_length, invalid
from services.model_choice import check_model
from services.permissions import Permission

_BY_IDS = Statement(visible_members().where(members.c.id == ANY_ID), as_row(Member))
_NAMED = Statement(
    select(members).where(members.c.workspace_id == WORKSPACE, members.c.id == ANY_ID),
    as_row(Member),
)
_WORKSPACE = Statement(select(workspaces).where(workspaces.c.id == WORKSPACE), as_row(Workspace))
_MODEL = bindparam("model", type_=Text)
_SAVE_CHAT_MODEL = Statement(
    update(members)
    .where(members.c.id == CALLER, members.c.chat_model.is_distinct_from(_MODEL))
    .values(chat_model=_MODEL)
    .returning(members.c.id),
    as_record,
)


async def members_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Member]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def members_named(ctx: Context, caller: Caller, ids: list[str]) -> list[Member]:
    """For ids in a row that the caller can see. Without the member list, they learn only names."""
    found = await ctx.db.all(_NAMED, ids=ids, **caller.scope)
    for member in found:
        if member.id != caller.member_id and not caller.may(Permission.READ_MEMBERS):
            member.external_id = member.email = None
            member.custom_role_id = member.custom_permissions = None
    return found


async def workspace_of(ctx: Context, caller: Caller) -> Workspace:
    (workspace,) = await ctx.db.all(_WORKSPACE, **caller.scope)
    return workspace


async def workspaces_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Workspace]:
    return [await workspace_of(ctx, caller)] if caller.workspace_id in ids else []


def checked_name(name: str, field: str = "name") -> str:
    check_length(field, name.strip(), 128)
    return name.strip()


def check_external_id(external_id: str) -> None:
    check_length("externalId", external_id, 256)
    if external_id.isspace():  # most likely a missing id, which would make one member of many
        raise invalid("externalId", "must not be blank")


async def add_member(db: Queries, workspace_id: str, name: str, role: Role) -> Member:
    member = Member(id=new_id("mem"), workspace_id=workspace_id, name=checked_name(name), role=role)
    await db.run(insert(members).values(member.model_dump()))
    return member


async def set_chat_model(ctx: Context, caller: Caller, model: str | None) -> None:
    """Save the model of the caller's general chats. None is Auto."""
    caller.chatting()
    check_model(ctx, caller, "model", model)
    if await ctx.db.first(_SAVE_CHAT_MODEL, model=model, **caller.scope):
        ctx.bus.publish(AccessChanged())  # cached callers hold the preference
