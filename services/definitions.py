"""Making, revising and deleting agents and routines, which keep their content in versions."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Integer, Text, bindparam, case, func, insert, select, update

from infra.database import Queries, Statement, as_row
from infra.jobs import Job, enqueue
from models.agents import (
    ONLY_SHOWN,
    AgentStatus,
    Config,
    Definition,
    DefinitionKind,
    Version,
    Visibility,
    definitions,
    versions,
)
from models.base import new_id, now
from models.jobs import StartRuns
from models.runs import RunStatus, runs
from models.triggers import triggers
from services import audiences
from services.access import WORKSPACE, Caller
from services.configs import checked_config
from services.context import Context
from services.definition_locks import lock_editable, saving
from services.errors import Code, Refusal
from services.memory.access import forget
from services.permissions import Permission
from services.secrets.lifecycle import add_consent, end_others_consents
from services.skills.using import check_skills
from services.tools import hiding
from services.tools.descriptors import ROUTINE_GRANT
from services.tools.granting import check_grants, check_unattended, default_grants

_PREFIXES = {DefinitionKind.AGENT: "agt", DefinitionKind.ROUTINE: "rtn"}
_its_groups = definitions.c.config.op("->>", return_type=Text)("tool_groups")
_LOCK_HOLDERS = Statement(
    select(definitions)
    .where(
        definitions.c.workspace_id == WORKSPACE,
        func.strpos(_its_groups, bindparam("grant", type_=Text)) > 0,
    )
    .with_for_update(key_share=True),
    as_row(Definition),
)


async def create(
    ctx: Context,
    tx: Queries,
    caller: Caller,
    kind: DefinitionKind,
    content: Mapping[str, Any],
    status: AgentStatus = AgentStatus.ACTIVE,
    visibility: Visibility | None = None,
) -> Definition:
    caller.require(Permission.CREATE_DEFINITIONS)
    if visibility == Visibility.PRIVATE:
        caller.person()  # or nobody could see it
    config = await checked_config(ctx, caller, kind, {}, content)
    if kind == DefinitionKind.AGENT and content.get("tool_groups") is None:
        config.tool_groups = sorted(await default_grants(ctx, tx, caller))
    definition = Definition(
        id=new_id(_PREFIXES[kind]),
        workspace_id=caller.workspace_id,
        kind=kind,
        owner_id=caller.member_id,
        name=config.name,
        status=status,
        visibility=visibility or Visibility.WORKSPACE,
        version=1,
        config=config,
    )
    blank = Config(name=config.name)
    await check_grants(ctx, tx, caller, definition, blank)
    await check_skills(tx, caller, definition, blank)
    if kind == DefinitionKind.ROUTINE:
        await check_unattended(ctx, tx, caller, blank, config)
    await tx.run(insert(definitions).values(definition.model_dump()))
    await _add_version(tx, definition)
    await add_consent(tx, definition, caller.member_id)
    hiding.announce(ctx, definition)
    return definition


async def revise(
    ctx: Context,
    tx: Queries,
    caller: Caller,
    definition: Definition,
    content: Mapping[str, Any],
    expected_version: int | None,
) -> None:
    """Change and store a definition that has been locked for editing."""
    if expected_version not in (None, definition.version):
        message = f"It is at version {definition.version} now. Read it again, then save."
        raise Refusal(Code.CONFLICT, message, field="expectedVersion")
    before = definition.config
    config = await checked_config(ctx, caller, definition.kind, before.model_dump(), content)
    changed = definition.model_copy(update={"config": config})
    await check_grants(ctx, tx, caller, changed, before)
    await check_skills(tx, caller, changed, before)
    config = await audiences.checked_grants(tx, definition, config)
    if config.model_dump(exclude=ONLY_SHOWN) != before.model_dump(exclude=ONLY_SHOWN):
        has_triggers = await take_over_triggers(tx, caller, definition)
        if has_triggers or definition.kind == DefinitionKind.ROUTINE:
            await check_unattended(ctx, tx, caller, before, config)
    if config.concurrency > before.concurrency:  # there may be room for queued runs now
        await enqueue(tx, [Job(StartRuns(definition.id))])
    if config != before:
        if definition.kind == DefinitionKind.ROUTINE and not caller.may(Permission.MANAGE_AGENTS):
            await _revoke(tx, definition)  # or its callers would run these words as their own
        await next_version(tx, definition, config)
        hiding.announce(ctx, definition)
    await store(tx, definition)


async def strip_for_audience(tx: Queries, locked: Definition) -> list[str]:
    """Takes away, and returns, the grants that a run for an audience may not use."""
    config, removed = await audiences.narrowed(tx, locked.workspace_id, locked.config)
    if config != locked.config:
        await next_version(tx, locked, config)
        await store(tx, locked)
    return removed


async def delete(ctx: Context, caller: Caller, definition_id: str, kind: DefinitionKind) -> None:
    """Soft. Nothing fires any more, and a run under way fails at its next step."""
    async with saving(ctx, caller) as tx:
        await retire(tx, await lock_editable(tx, caller, definition_id, kind))


async def retire(tx: Queries, definition: Definition) -> None:
    """Deletes one that is locked, as its workspace's row is."""
    definition.status, definition.deleted_at = AgentStatus.INACTIVE, now()
    await store(tx, definition)
    await _revoke(tx, definition)
    await forget(tx, definition.id)
    its_triggers = update(triggers).where(triggers.c.definition_id == definition.id)
    await tx.run(its_triggers.values(enabled=False, next_run_at=None))
    its_open_runs = update(runs).where(
        runs.c.definition_id == definition.id, runs.c.ended_at.is_(None)
    )
    queued = its_open_runs.where(runs.c.status == RunStatus.QUEUED)
    await tx.run(queued.values(status=RunStatus.CANCELLED, ended_at=now()))
    await enqueue(tx, [Job(StartRuns(definition.id))])  # which cancels those that wait


async def store(tx: Queries, definition: Definition) -> None:
    definition.updated_at = now()
    values = definition.model_dump(exclude={"id"})
    await tx.run(update(definitions).where(definitions.c.id == definition.id).values(values))


async def take_over_triggers(tx: Queries, caller: Caller, definition: Definition) -> bool:
    """Otherwise an editor could have their own words run with someone else's rights."""
    await end_others_consents(tx, definition, caller.member_id)
    if definition.system_key:  # its triggers keep a workspace key's rights
        caller.require(Permission.WORKSPACE_KEYS)
        return False
    new_author = triggers.c.author_id.is_distinct_from(caller.member_id)
    changed = await tx.run(
        update(triggers)
        .where(triggers.c.definition_id == definition.id)
        .values(
            author_id=caller.member_id,
            taken_over_at=case((new_author, now()), else_=triggers.c.taken_over_at),
            secret_version=triggers.c.secret_version + new_author.cast(Integer),
        )
        .returning(triggers.c.id)
    )
    return bool(changed)


async def _revoke(tx: Queries, routine: Definition) -> None:
    await revoke_grant(tx, routine.workspace_id, ROUTINE_GRANT + routine.id)


async def revoke_grant(tx: Queries, workspace_id: str, grant: str) -> None:
    """As a new version of each holder, which its open sessions obey too. It takes over nothing.

    The workspace's row must be locked.
    """
    for holder in await tx.all(_LOCK_HOLDERS, workspace=workspace_id, grant=f'"{grant}"'):
        holder.config.tool_groups = [each for each in holder.config.tool_groups if each != grant]
        holder.config.only_tools.pop(grant, None)
        await next_version(tx, holder, holder.config)
        await store(tx, holder)


async def next_version(tx: Queries, definition: Definition, config: Config) -> None:
    definition.config, definition.name = config, config.name
    definition.version += 1
    await _add_version(tx, definition)


async def _add_version(tx: Queries, definition: Definition) -> None:
    version = Version(
        definition_id=definition.id,
        number=definition.version,
        workspace_id=definition.workspace_id,
        config=definition.config,
    )
    await tx.run(insert(versions).values(version.model_dump()))
