"""The rules for giving a definition its grants."""

from collections.abc import Collection, Sequence

from sqlalchemy import select

from infra.database import Queries, Statement, as_record
from models.agents import AccessLevel, Config, Definition, DefinitionKind, Visibility, shares
from models.people import MemberStatus, members
from services.access import ONE_ID, Caller
from services.context import Context
from services.errors import Code, Refusal, too_large
from services.permissions import Permission
from services.tools.descriptors import ROUTINE_GRANT, Grantable, Group
from services.tools.grants import may_grant
from services.tools.routines import (
    MAX_ROUTINE_GRANTS,
    granted_routines,
    hidden_routines,
    routine_tools,
)

_EDITORS = Statement(
    select(shares.c.member_id)
    .join(members, members.c.id == shares.c.member_id)
    .where(shares.c.definition_id == ONE_ID, shares.c.level == AccessLevel.EDIT)
    .where(members.c.status != MemberStatus.REMOVED)
    .limit(1),
    as_record,
)


async def default_grants(ctx: Context, db: Queries, caller: Caller) -> list[str]:
    """Of a new agent."""
    shelf = await ctx.shelves.of(db, caller)
    return [str(g.name) for g in shelf if g.by_default and not g.problem and may_grant(caller, g)]


async def check_grants(
    ctx: Context, tx: Queries, caller: Caller, to: Definition, before: Config
) -> None:
    """Of those that `to` has now and `before` had not. It adds any that the caller cannot see."""
    config, held = to.config, granted_routines(before.tool_groups)
    if (config.tool_groups, config.only_tools) == (before.tool_groups, before.only_tools):
        return
    hidden = [ROUTINE_GRANT + each for each in await hidden_routines(tx, caller, held)]
    config.tool_groups = sorted({*config.tool_groups, *hidden})
    await _check_routines(tx, caller, set(granted_routines(config.tool_groups)), set(held))
    shelf = {
        each.name: each for each in await ctx.shelves.of(tx, caller) if each.name != Group.CORE
    }
    kinds = {kind for source in ctx.shelves.sources for kind in source.kinds}
    for name in sorted(set(config.tool_groups) - set(before.tool_groups)):
        if not name.startswith(ROUTINE_GRANT):
            _check(caller, to, grant := _found("toolGroups", name, shelf, kinds))
            if grant.owner_id and await tx.all(_EDITORS, wanted=to.id):
                message = f"`{name}` is personal, so no definition that others edit can have it."
                raise Refusal(Code.GRANT_NOT_CONTAINED, message, field="toolGroups")
    for name in sorted(config.only_tools.keys() - before.only_tools.keys()):
        _found("onlyTools", name, shelf, kinds)


def _found(field: str, name: str, shelf: dict[str, Grantable], kinds: Collection[str]) -> Grantable:
    if found := shelf.get(name):
        return found
    kind, colon, _ = name.partition(":")
    if colon and kind in kinds:
        message = f"There is no `{name[:64]}`. `toolCatalog` lists what you can grant."
        raise Refusal(Code.NOT_FOUND, message, field=field)
    message = f"There is no tool group `{name[:64]}`. `toolCatalog` lists them."
    raise Refusal(Code.UNKNOWN_GRANT, message, field=field)


def _check(caller: Caller, to: Definition, grant: Grantable) -> None:
    if refusal := why_not(caller, to, grant):
        raise refusal
    if grant.beside and grant.beside not in to.config.tool_groups:
        message = f"`{grant.name}` works only together with `{grant.beside}`. Grant that too."
        raise Refusal(Code.GRANT_SCOPE_MISSING, message, field="toolGroups")


def why_not(caller: Caller, to: Definition, grant: Grantable) -> Refusal | None:
    if grant.routine_only and to.kind != DefinitionKind.ROUTINE:
        code, message = Code.ROUTINE_ONLY_GRANT, f"Only a routine can be granted `{grant.name}`."
    elif grant.needs and not caller.may(grant.needs):
        code = Code.GRANT_SCOPE_MISSING
        message = f"Granting `{grant.name}` needs the `{grant.needs}` permission."
    elif grant.needs_person and caller.member is None:
        code = Code.GRANT_NEEDS_PERSON
        message = f"`{grant.name}` uses a person's own account, so a workspace key cannot grant it."
    elif grant.owner_id and (to.visibility != Visibility.PRIVATE or to.owner_id != grant.owner_id):
        code = Code.GRANT_NOT_CONTAINED
        message = f"`{grant.name}` is personal, so only a private definition of yours can have it."
    else:
        return None
    return Refusal(code, message, field="toolGroups")


async def check_may_be_opened(ctx: Context, tx: Queries, private: Definition, field: str) -> None:
    """Before others can edit it, whose words would then run with its owner's accounts."""
    shelf = await ctx.shelves.within_reach(tx, private.workspace_id, private.owner_id)
    for grant in shelf:
        if grant.owner_id and grant.name in private.config.tool_groups:
            message = f"It holds `{grant.name}`, which is personal. Take that grant away first."
            raise Refusal(Code.GRANT_NOT_CONTAINED, message, field=field)


async def check_unattended(
    ctx: Context, tx: Queries, caller: Caller, before: Config, config: Config
) -> None:
    """Strangers' input can steer what runs unattended, so its reach is an admin's to widen."""
    if caller.may(Permission.MANAGE_AGENTS):
        return
    loosened = config.only_tools != before.only_tools
    loosened |= not set(config.ask_tools) >= set(before.ask_tools)
    widened = [grant for grant in config.tool_groups if loosened or grant not in before.tool_groups]
    if _any_powerful(await ctx.shelves.of(tx, caller), widened):
        caller.require(Permission.MANAGE_AGENTS)


def _any_powerful(shelf: Sequence[Grantable], grants: Collection[str]) -> bool:
    """One that is out of the caller's reach is someone's personal connector."""
    mild = {each.name for each in shelf if not each.powerful}
    return any(grant not in mild and not grant.startswith(ROUTINE_GRANT) for grant in grants)


async def _check_routines(tx: Queries, caller: Caller, ids: set[str], held: set[str]) -> None:
    if len(ids) > MAX_ROUTINE_GRANTS:
        raise too_large("toolGroups", f"{MAX_ROUTINE_GRANTS} routines")
    usable = {tool.resource_id for tool in await routine_tools(tx, caller, list(ids - held))}
    if missing := ids - held - usable:
        message = f"There is no routine `{min(missing)[:64]}`. `toolCatalog` lists them."
        raise Refusal(Code.NOT_FOUND, message, field="toolGroups")
