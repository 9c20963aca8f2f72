"""For a change outside a definition's content that steers its runs all the same."""

from infra.database import Queries
from models.agents import Definition, DefinitionKind
from services import definition_locks, definitions
from services.access import Caller
from services.context import Context
from services.permissions import Permission
from services.skills.using import adopted
from services.tools.descriptors import ROUTINE_GRANT
from services.trigger_rows import end_continuations, triggers_in


async def take_over(tx: Queries, caller: Caller, locked: Definition) -> None:
    """Within `definition_locks.saving`. From now on its runs use its skills as they are today."""
    await definitions.take_over_triggers(tx, caller, locked)
    for trigger in await triggers_in(tx, locked):
        await end_continuations(tx, trigger)  # as a new version does
    skills = await adopted(tx, caller, locked.config.skills)
    if skills != locked.config.skills:
        await definitions.next_version(
            tx, locked, locked.config.model_copy(update={"skills": skills})
        )
        await definitions.store(tx, locked)
    if locked.kind == DefinitionKind.ROUTINE and not caller.may(Permission.MANAGE_AGENTS):
        # Or its callers would run these words as their own.
        await definitions.revoke_grant(tx, locked.workspace_id, ROUTINE_GRANT + locked.id)


async def adopt_skills(ctx: Context, caller: Caller, definition_id: str) -> Definition:
    async with definition_locks.saving(ctx, caller) as tx:
        locked = await definition_locks.lock_editable(tx, caller, definition_id, None)
        if await adopted(tx, caller, locked.config.skills) != locked.config.skills:
            await take_over(tx, caller, locked)
    return locked
