"""Who sees and edits skills, and reading them and their versions."""

from typing import Annotated, Any

import msgspec
from sqlalchemy import Boolean, Select, bindparam, select

from infra.database import Statement, as_row
from models.base import ID
from models.skills import Skill, SkillVersion, skill_versions, skills
from services.access import ANY_ID, WORKSPACE, Caller
from services.context import Context
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch
from services.permissions import Permission
from services.versions import Versions

_NameCursor: Any = Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9-]+$")]


def visible_skills() -> Select[Any]:
    reads = bindparam("reads_definitions", type_=Boolean)
    return select(skills).where(skills.c.workspace_id == WORKSPACE, reads)


def may_edit(caller: Caller, skill: Skill) -> bool:
    owns = caller.member is not None and skill.owner_id == caller.member_id
    return caller.may(Permission.EDIT_ANY_DEFINITION) or (
        owns and caller.may(Permission.CREATE_DEFINITIONS)
    )


BY_IDS = Statement(visible_skills().where(skills.c.id == ANY_ID), as_row(Skill))
_LIST = Statement(
    visible_skills()
    .where(skills.c.name > bindparam("after", type_=ID))
    .order_by(skills.c.name)
    .limit(LIMIT),
    as_row(Skill),
)
_VERSIONS = Versions(SkillVersion, skill_versions.c.skill_id, visible_skills())


async def skills_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Skill]:
    return await ctx.db.all(BY_IDS, ids=ids, **caller.scope)


async def list_skills(ctx: Context, caller: Caller, first: int, after: str | None) -> Page[Skill]:
    caller.require(Permission.READ_DEFINITIONS)
    past = "" if after is None else read_cursor("after", after, _NameCursor)
    limit = rows_to_fetch("first", first)
    rows = await ctx.db.all(_LIST, after=past, page_limit=limit, **caller.scope)
    return forward_page(rows, first, after, lambda row: row.name)


async def latest_versions(ctx: Context, caller: Caller, ids: list[str]) -> list[SkillVersion]:
    return await _VERSIONS.latest(ctx, caller, ids)


async def version_pages(
    ctx: Context, caller: Caller, ids: list[str], first: int, after: str | None
) -> dict[str, Page[SkillVersion]]:
    return await _VERSIONS.pages(ctx, caller, ids, first, after)
