"""Skills: reusable instructions, and their immutable versions."""

from datetime import datetime
from typing import Any

from sqlalchemy import Index, Integer, Text

from models.base import DOCUMENT, ID, INSTANT, Row, column, now, table_of


class Skill(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    owner_id: str | None = column(ID, None)  # None if a workspace key made it
    name: str = column(ID)  # it never changes, since a model asks for a skill by it
    description: str = column(Text)  # that of the newest version
    version: int
    created_at: datetime = column(INSTANT, now)
    updated_at: datetime = column(INSTANT, now)


class SkillVersion(Row):
    skill_id: str = column(ID, primary_key=True, foreign_key="skills.id", ondelete="CASCADE")
    number: int = column(Integer, primary_key=True)
    workspace_id: str = column(ID)
    author_id: str | None = column(ID, None)
    description: str = column(Text)
    instructions: str = column(Text)
    front_matter: dict[str, Any] = column(DOCUMENT)
    header: str = column(Text)  # the same as YAML, so that reading needs no YAML library
    created_at: datetime = column(INSTANT, now)


skills = table_of(Skill, "skills", Index("skills_name", "workspace_id", "name", unique=True))
skill_versions = table_of(SkillVersion, "skill_versions")
