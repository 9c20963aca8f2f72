"""Making, changing and deleting skills. The workspace's lock orders this with definitions."""

import asyncio
from typing import TYPE_CHECKING

from sqlalchemy import Text, delete, func, insert, select, update

from infra.database import Queries, Statement, as_row
from models.agents import Definition
from models.agents import definitions as definition_rows
from models.base import new_id, now
from models.skills import Skill, SkillVersion, skill_versions, skills
from services import definition_locks, definitions
from services.access import ONE_ID, WORKSPACE, Caller
from services.audit.recording import record
from services.context import Context
from services.errors import Code, Refusal, not_found
from services.permissions import Permission
from services.secrets.lifecycle import end_followers_consents
from services.skills.reading import BY_IDS, may_edit

if TYPE_CHECKING:
    from services.skills.parsing import SkillFile

_its_skills = definition_rows.c.config.op("->>", return_type=Text)("skills")
_LOCK_HOLDERS = Statement(
    select(definition_rows)
    .where(
        definition_rows.c.workspace_id == WORKSPACE,
        definition_rows.c.deleted_at.is_(None),
        func.strpos(_its_skills, ONE_ID) > 0,
    )
    .with_for_update(key_share=True),
    as_row(Definition),
)


async def create_skill(ctx: Context, caller: Caller, text: str) -> Skill:
    caller.require(Permission.CREATE_DEFINITIONS)
    file = await asyncio.to_thread(_parse, text)
    skill = Skill(
        id=new_id("skl"),
        workspace_id=caller.workspace_id,
        owner_id=caller.member_id,
        name=file.front_matter["name"],
        description=file.front_matter["description"],
        version=1,
    )
    async with definition_locks.saving(ctx, caller) as tx:
        ours = select(skills.c.id).where(skills.c.workspace_id == skill.workspace_id)
        if await tx.run(ours.where(skills.c.name == skill.name)):
            message = f"There is a skill `{skill.name}` already. Update it, or change the `name`."
            raise Refusal(Code.CONFLICT, message, field="text")
        await tx.run(insert(skills).values(skill.model_dump()))
        await _add_version(tx, caller, skill, file)
    return skill


async def update_skill(
    ctx: Context, caller: Caller, skill_id: str, text: str, expected_version: int | None
) -> Skill:
    """Text that says the same as the newest version adds none."""
    await _editable(ctx.db, caller, skill_id)
    file = await asyncio.to_thread(_parse, text)
    async with definition_locks.saving(ctx, caller) as tx:
        skill = await _editable(tx, caller, skill_id)
        if expected_version not in (None, skill.version):
            message = f"It is at version {skill.version} now. Read it again, then save."
            raise Refusal(Code.CONFLICT, message, field="expectedVersion")
        if file.front_matter["name"] != skill.name:
            message = f"The `name` must stay `{skill.name}`. For another, make a new skill."
            raise Refusal(Code.IMMUTABLE, message, field="text")
        newest = select(*skill_versions.c["header", "instructions"]).where(
            skill_versions.c.skill_id == skill.id, skill_versions.c.number == skill.version
        )
        (before,) = await tx.run(newest)
        if (before["header"], before["instructions"]) != (file.header, file.instructions):
            skill.version += 1
            skill.description, skill.updated_at = file.front_matter["description"], now()
            changed = skill.model_dump(include={"version", "description", "updated_at"})
            await tx.run(update(skills).where(skills.c.id == skill.id).values(changed))
            await _add_version(tx, caller, skill, file)
            await end_followers_consents(tx, skill.workspace_id, skill.id, caller.member_id)
    return skill


async def delete_skill(ctx: Context, caller: Caller, skill_id: str, *, force: bool) -> None:
    """Losing a skill changes how a definition behaves, which is not for the skill's owner to do."""
    async with definition_locks.saving(ctx, caller) as tx:
        skill = await _editable(tx, caller, skill_id)
        if force:
            caller.require(Permission.EDIT_ANY_DEFINITION)
        for holder in await tx.all(_LOCK_HOLDERS, wanted=skill.id, **caller.scope):
            if not force:
                message = "An agent or a routine has this skill. Take it off, or delete by `force`."
                raise Refusal(Code.INVALID_STATE, message)
            holder.config.skills = [use for use in holder.config.skills if use.skill_id != skill.id]
            await definitions.next_version(tx, holder, holder.config)
            await definitions.store(tx, holder)
        await tx.run(delete(skills).where(skills.c.id == skill.id))
        await record(tx, caller, "skill.deleted", skill.id, name=skill.name)


def _parse(text: str) -> "SkillFile":
    from services.skills.parsing import parse_skill  # YAML would slow start-up

    return parse_skill(text)


async def _editable(db: Queries, caller: Caller, skill_id: str) -> Skill:
    if (skill := await db.first(BY_IDS, ids=[skill_id], **caller.scope)) is None:
        raise not_found("skill")
    if not may_edit(caller, skill):
        message = "This needs `definitions:edit`, or `definitions:create` for a skill of your own."
        raise Refusal(Code.FORBIDDEN, message)
    return skill


async def _add_version(tx: Queries, caller: Caller, skill: Skill, file: "SkillFile") -> None:
    version = SkillVersion(
        skill_id=skill.id,
        number=skill.version,
        workspace_id=skill.workspace_id,
        author_id=caller.member_id,
        description=skill.description,
        instructions=file.instructions,
        front_matter=file.front_matter,
        header=file.header,
    )
    await tx.run(insert(skill_versions).values(version.model_dump()))
