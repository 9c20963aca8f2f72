"""Skills, their versions, and their use by agents and routines."""

from datetime import datetime

import strawberry
from strawberry.scalars import JSON

from models import skills as rows
from models.agents import SkillUse as Use
from schema.common import Connection, Node
from schema.context import Info, acting
from schema.fields import DEFAULT_PAGE_SIZE, After, First, described, optional, or_none, page_size
from schema.members import Member
from services.paging import Page
from services.permissions import Permission
from services.skills import reading

_TEXT = "The whole SKILL.md, up to 100,000 characters, of which 10,000 can be front matter."


async def _member(info: Info, member_id: str | None) -> Member | None:
    allowed = info.context.caller.may(Permission.READ_MEMBERS)
    return await Member.load(info, member_id) if allowed else None


@strawberry.type(description="A skill as it was saved once. It never changes.")
class SkillVersion:
    row: strawberry.Private[rows.SkillVersion]
    number: int = described("Counts from 1.")
    description: str = described("When to use it.")
    instructions: str = described("The Markdown after the front matter.")
    front_matter: JSON = described("All its fields, with every scalar as text. None is a grant.")
    created_at: datetime = described("When it was saved.")

    @strawberry.field(description="It as a SKILL.md.")
    def text(self) -> str:
        return f"---\n{self.row.header}---\n\n{self.instructions}\n"

    @strawberry.field(description="Who saved it. Null for a key, and without `members:read`.")
    async def author(self, info: Info) -> Member | None:
        return await _member(info, self.row.author_id)

    @staticmethod
    def of(row: rows.SkillVersion) -> "SkillVersion":
        shown = row.model_dump(
            include={"number", "description", "instructions", "front_matter", "created_at"}
        )
        return SkillVersion(row=row, **shown)


@strawberry.type(
    description="Instructions that any of the workspace's agents and routines can use."
)
class Skill(Node):
    row: strawberry.Private[rows.Skill]
    name: str = described("Unique in the workspace. It never changes.")
    description: str = described("When to use it, from its newest version.")
    version: int = described("The number of its newest version.")
    created_at: datetime = described("When it was made.")
    updated_at: datetime = described("When its newest version was saved.")

    @strawberry.field(description="Null if a workspace key made it, and without `members:read`.")
    async def owner(self, info: Info) -> Member | None:
        return await _member(info, self.row.owner_id)

    @strawberry.field(description="Whether the caller may change or delete it.")
    def can_edit(self, info: Info) -> bool:
        return reading.may_edit(info.context.caller, self.row)

    @strawberry.field(description="Its newest version. Null if it has just been deleted.")
    async def latest(self, info: Info) -> SkillVersion | None:
        found = await info.context.many(reading.latest_versions, "skill_id", self.id)
        return SkillVersion.of(found[0]) if found else None

    @strawberry.field(description="Its versions, newest first.")
    async def versions(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[SkillVersion]:
        async def fetch(ids: list[str]) -> dict[str, Page[rows.SkillVersion]]:
            return await reading.version_pages(*acting(info), ids, page_size(first), or_none(after))

        page = await info.context.load(("skill versions", first, or_none(after)), fetch, self.id)
        assert page is not None
        return Connection(page=page, present=SkillVersion.of)

    @staticmethod
    def of(row: rows.Skill) -> "Skill":
        return Skill(row=row, **row.model_dump(exclude={"workspace_id", "owner_id"}))


@strawberry.type(description="A skill that an agent or a routine has.")
class SkillUse:
    skill_id: strawberry.ID = described("The skill's id.")
    version: int | None = described("The version that is pinned. Null follows the latest.")
    always: bool = described("Whether it is in every prompt, rather than fetched when wanted.")
    run_version: int = described("The version that runs use: the pinned one, or the last adopted.")

    @strawberry.field(description="Null in an old version, if the skill has been deleted since.")
    async def skill(self, info: Info) -> Skill | None:
        row = await info.context.one(reading.skills_by_id, self.skill_id)
        return Skill.of(row) if row else None

    @staticmethod
    def of(use: Use) -> "SkillUse":
        return SkillUse(**use.model_dump())


@strawberry.input(description="A skill for an agent or a routine.")
class SkillUseInput:
    skill_id: strawberry.ID = described("One of the workspace's skills.")
    version: int | None = optional("Pins this version. Without one, it follows the latest.")
    always: bool | None = optional("True puts it in every prompt. By default it is fetched.")


@strawberry.input(description="A new skill.")
class CreateSkillInput:
    text: str = described(_TEXT)


@strawberry.input(description="A skill's next version.")
class UpdateSkillInput:
    skill_id: strawberry.ID = described("The skill to change.")
    text: str = described(f"{_TEXT} Its `name` must stay the same.")
    expected_version: int | None = optional("Refuse with CONFLICT unless it is at this version.")


@strawberry.input(description="Names a skill to delete.")
class DeleteSkillInput:
    skill_id: strawberry.ID = described("The skill to delete.")
    force: bool | None = optional("Takes it from all that have it. Needs `definitions:edit`.")


@strawberry.input(description="Names an agent or a routine.")
class AdoptSkillsInput:
    definition_id: strawberry.ID = described("The one whose runs are to use the latest versions.")


@strawberry.type(description="A skill after a change.")
class SkillPayload:
    skill: Skill = described("The skill as it is now.")
