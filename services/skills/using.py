"""A definition's skills: checking them when it is saved, and reading them for a step."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ARRAY, Boolean, Integer, bindparam, case, func, select

from infra.database import Queries, Statement
from models.agents import ONLY_SHOWN, Config, Definition, SkillUse
from models.base import ID
from models.skills import skill_versions, skills
from services.access import IDS, WORKSPACE, Caller
from services.errors import Code, Refusal, invalid
from services.skills.reading import BY_IDS
from services.tools.descriptors import Tool, object_schema, text_schema
from services.tools.grants import Scene


@dataclass(frozen=True, slots=True)
class HeldSkill:
    name: str
    description: str
    instructions: str | None  # None unless it was asked for


def skills_of(scene: Scene) -> list[SkillUse]:
    """Those of the session's own version, like its instructions."""
    return scene.grants.configs[0].skills


LOAD_SKILL = Tool(
    "load_skill",
    "Read the instructions of one of your skills, before a task that it covers.",
    object_schema(["name"], name=text_schema(64)),
    kit="skills",
    when=lambda scene: any(not use.always for use in skills_of(scene)),
)

_wanted = (
    func.unnest(
        IDS,
        bindparam("numbers", type_=ARRAY(Integer)),
        bindparam("whole", type_=ARRAY(Boolean)),
        bindparam("trusted", type_=ARRAY(ID)),
    )
    .table_valued("id", "number", "whole", "trusted", with_ordinality="place")
    .render_derived()
)
_is_whole = _wanted.c.whole | (skills.c.name == bindparam("name", type_=skills.c.name.type))
_later = skill_versions.alias()
_newest_trusted = (
    select(func.max(_later.c.number))
    .where(_later.c.skill_id == skills.c.id, _later.c.author_id == _wanted.c.trusted)
    .correlate_except(_later)
)
_number = func.greatest(_wanted.c.number, _newest_trusted.scalar_subquery())
_HELD = Statement(
    select(
        skills.c.name,
        skill_versions.c.description,
        case((_is_whole, skill_versions.c.instructions)).label("instructions"),
    )
    .join_from(_wanted, skills, skills.c.id == _wanted.c.id)
    .join(
        skill_versions,
        (skill_versions.c.skill_id == skills.c.id)
        & (skill_versions.c.number == func.coalesce(_number, skills.c.version)),
    )
    .where(skills.c.workspace_id == WORKSPACE)
    .order_by(_wanted.c.place),
    lambda record: HeldSkill(**record),
)


async def held_skills(db: Queries, scene: Scene, name: str | None = None) -> list[HeldSkill]:
    """With the instructions of those that are always there, and of the one named.

    Beside a personal connector, a chat follows only the versions that its owner writes.
    """
    uses = skills_of(scene)
    owner = next((each.owner_id for each in scene.held if each.owner_id), None)
    follows = scene.in_chat and owner is None
    return await db.all(
        _HELD,
        ids=[use.skill_id for use in uses],
        numbers=[use.version if follows else use.run_version for use in uses],
        trusted=[owner if scene.in_chat and use.version is None else None for use in uses],
        whole=[use.always for use in uses],
        name=name,
        workspace=scene.session.workspace_id,
    )


async def check_skills(tx: Queries, caller: Caller, to: Definition, before: Config) -> None:
    """Sets what runs use, which moves only with a change that takes over the triggers."""
    if not to.config.skills:
        return
    unchosen: Any = {**dict.fromkeys(ONLY_SHOWN, True), "skills": {"__all__": {"run_version"}}}
    if to.config.model_dump(exclude=unchosen) == before.model_dump(exclude=unchosen):
        to.config.skills = before.skills
    else:
        to.config.skills = await adopted(tx, caller, to.config.skills)


async def adopted(tx: Queries, caller: Caller, uses: list[SkillUse]) -> list[SkillUse]:
    """With the versions that there are now. The workspace's row must be locked."""
    ids = [use.skill_id for use in uses]
    if len(set(ids)) < len(ids):
        raise invalid("skills", "must name each skill once")
    found = {row.id: row for row in await tx.all(BY_IDS, ids=ids, **caller.scope)}
    for use in uses:
        if (skill := found.get(use.skill_id)) is None:
            message = f"There is no skill `{use.skill_id}`. `skills` lists them."
            raise Refusal(Code.NOT_FOUND, message, field="skills")
        if (use.version or 0) > skill.version:
            problem = f"pins version {use.version} of `{skill.name}`, whose latest is"
            raise invalid("skills", f"{problem} {skill.version}")
    return [
        use.model_copy(update={"run_version": use.version or found[use.skill_id].version})
        for use in uses
    ]
