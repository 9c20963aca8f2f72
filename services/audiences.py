"""The rules of a routine whose schedule runs once for each person that it is shared with."""

from sqlalchemy import select, union

from infra.database import Queries, Statement, as_row
from models.agents import (
    Config,
    Definition,
    DefinitionKind,
    RunFor,
    Visibility,
    definitions,
    shares,
)
from models.people import Member, MemberStatus, members
from models.tools import ToolRisk
from services.access import ONE_ID, Caller, usable_by
from services.errors import Code, Refusal, invalid
from services.permissions import Permission
from services.tools.descriptors import Group, host_descriptor
from services.tools.grants import Grants
from services.tools.host import workspace_host_tools

_KEPT_GROUPS = (Group.ACTIVITY, Group.HOST, Group.NOTIFICATIONS)

_named = union(
    select(shares.c.member_id).where(shares.c.definition_id == ONE_ID),
    select(definitions.c.owner_id).where(definitions.c.id == ONE_ID),
).subquery()
_PEOPLE = Statement(
    select(members)
    .join_from(_named, members, members.c.id == _named.c.member_id)
    .join(definitions, definitions.c.id == ONE_ID)
    .where(members.c.status == MemberStatus.ACTIVE, usable_by(members.c.id))
    .order_by(members.c.id),
    as_row(Member),
)


async def audience_of(tx: Queries, locked: Definition) -> list[Member]:
    return await tx.all(_PEOPLE, wanted=locked.id)


def check_setting(caller: Caller, routine: Definition) -> None:
    if routine.kind != DefinitionKind.ROUTINE or routine.visibility != Visibility.PRIVATE:
        raise invalid("runFor", "can be AUDIENCE only on a private routine")
    if routine.owner_id != caller.member_id:
        raise Refusal(Code.FORBIDDEN, "Only its owner can make a routine run for an audience.")
    caller.require(Permission.ROUTINE_AUDIENCES)


def check_arming(caller: Caller, routine: Definition) -> None:
    if routine.run_for == RunFor.AUDIENCE:
        caller.require(Permission.ROUTINE_AUDIENCES)


async def narrowed(db: Queries, workspace_id: str, config: Config) -> tuple[Config, list[str]]:
    """With only what such a run may use, and the groups and host tools that this took away."""
    kept = config.model_copy(deep=True)
    kept.tool_groups = [group for group in config.tool_groups if group in _KEPT_GROUPS]
    removed = [group for group in config.tool_groups if group not in _KEPT_GROUPS]
    if Group.HOST in config.tool_groups:
        tools = map(host_descriptor, await workspace_host_tools(db, workspace_id))
        held = list(filter(Grants([config]).holds, tools))
        removed += [tool.name for tool in held if tool.risk != ToolRisk.READ]
        # By name, so that a tool that is registered later is not among them.
        reads = [tool.name for tool in held if tool.risk == ToolRisk.READ]
        if Group.HOST not in config.only_tools or set(reads) != set(config.only_tools[Group.HOST]):
            kept.only_tools[Group.HOST.value] = reads
    return kept, removed


async def checked_grants(db: Queries, routine: Definition, config: Config) -> Config:
    """Of a change to a definition: what the mode took away cannot come back while it holds."""
    before = routine.config
    same = (config.tool_groups, config.only_tools) == (before.tool_groups, before.only_tools)
    if same or routine.run_for != RunFor.AUDIENCE:
        return config
    config, removed = await narrowed(db, routine.workspace_id, config)
    if removed:
        problem = (
            f"cannot grant `{removed[0]}` while the routine runs for an audience. "
            "It can have `activity`, `notifications`, "
            "and host tools that are reads, named in `onlyTools`"
        )
        raise invalid("toolGroups", problem)
    return config
