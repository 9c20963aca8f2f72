"""Puts a definition's skills in its prompt, and hands over those that are fetched when wanted."""

from collections.abc import Sequence

from engine.tools.base import Invocation, Outcome, Toolkit
from infra.database import Queries
from services.errors import Code, Refusal
from services.skills.using import LOAD_SKILL, held_skills, skills_of
from services.tools.descriptors import Grantable, Group
from services.tools.grants import Scene

_SKILLS = Grantable(Group.CORE, "Reads the definition's skills.", [LOAD_SKILL])


class SkillTools(Toolkit):
    name = "skills"

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        return () if owner_id else [_SKILLS]

    async def brief(self, scene: Scene) -> str:
        if not skills_of(scene):
            return ""
        whole, listed = [], []
        for skill in await held_skills(self.ctx.db, scene):
            if skill.instructions is None:
                listed.append(f"- {skill.name}: {' '.join(skill.description.split())}")
            else:
                whole.append(f'<skill name="{skill.name}">\n{skill.instructions}\n</skill>')
        if listed:
            heading = "Before a task that one of these skills covers, read it with `load_skill`:"
            whole.append("\n".join([heading, *listed]))
        return "\n\n".join(whole)

    async def run(self, invocation: Invocation) -> Outcome:
        name = invocation.call.arguments["name"]
        held = {each.name: each for each in await held_skills(self.ctx.db, invocation.scene, name)}
        if name not in held:
            raise Refusal(Code.NOT_FOUND, f"You have no such skill. Yours are: {', '.join(held)}.")
        return Outcome(held[name].instructions)
