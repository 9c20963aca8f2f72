"""Fields about skills."""

from typing import Any

import strawberry

from schema.common import Connection, DeletePayload
from schema.context import Info, acting
from schema.fields import DEFAULT_PAGE_SIZE, After, First, Id, Input, or_none, page_size
from schema.routines import DefinitionPayload, present_definition
from schema.skills import (
    AdoptSkillsInput,
    CreateSkillInput,
    DeleteSkillInput,
    Skill,
    SkillPayload,
    UpdateSkillInput,
)
from services import takeover
from services.skills import editing, reading

NODES: dict[str, Any] = {"skl": (reading.skills_by_id, Skill.of)}


@strawberry.type
class SkillQueries:
    @strawberry.field(description="A skill, or null if the caller can see none with this id.")
    async def skill(self, info: Info, id: Id) -> Skill | None:
        row = await info.context.one(reading.skills_by_id, id)
        return Skill.of(row) if row else None

    @strawberry.field(description="The workspace's skills, by name. Needs `definitions:read`.")
    async def skills(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[Skill]:
        page = await reading.list_skills(*acting(info), page_size(first), or_none(after))
        return Connection(page=page, present=Skill.of)


@strawberry.type
class SkillMutations:
    @strawberry.mutation(description="Makes a skill of a SKILL.md. Needs `definitions:create`.")
    async def create_skill(self, info: Info, input: Input[CreateSkillInput]) -> SkillPayload:
        return SkillPayload(skill=Skill.of(await editing.create_skill(*acting(info), input.text)))

    @strawberry.mutation(
        description="Adds a version, unless nothing changed. For its owner, or `definitions:edit`."
    )
    async def update_skill(self, info: Info, input: Input[UpdateSkillInput]) -> SkillPayload:
        row = await editing.update_skill(
            *acting(info), input.skill_id, input.text, or_none(input.expected_version)
        )
        return SkillPayload(skill=Skill.of(row))

    @strawberry.mutation(
        description="Deletes a skill and its versions. Without `force`, one in use is refused."
    )
    async def delete_skill(self, info: Info, input: Input[DeleteSkillInput]) -> DeletePayload:
        await editing.delete_skill(*acting(info), input.skill_id, force=bool(input.force))
        return DeletePayload(deleted_id=input.skill_id)

    @strawberry.mutation(
        description="Has a definition's runs use the latest versions of its unpinned skills. If "
        "that changes any, the caller, who must be its editor, takes over its triggers."
    )
    async def adopt_skills(self, info: Info, input: Input[AdoptSkillsInput]) -> DefinitionPayload:
        row = await takeover.adopt_skills(*acting(info), input.definition_id)
        return DefinitionPayload(definition=present_definition(row))
