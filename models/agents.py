"""Definitions, and the immutable versions of their content."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints
from sqlalchemy import Index, Integer, Text, text

from models.base import DOCUMENT, ID, INSTANT, Row, column, now, table_of

Shape = StrEnum(
    "Shape",
    "CIRCLE SQUARE TRIANGLE DIAMOND PENTAGON HEXAGON STAR HEART CLOUD DROP LEAF MOON",
)
Color = StrEnum("Color", "RED ORANGE YELLOW GREEN TEAL BLUE INDIGO PURPLE PINK GRAY")
Expression = StrEnum("Expression", "CALM CHEERFUL")


class ReasoningEffort(StrEnum):
    NONE = "none"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class DefinitionKind(StrEnum):
    AGENT = "AGENT"
    ROUTINE = "ROUTINE"


class AgentStatus(StrEnum):
    DRAFT = "DRAFT"
    ACTIVE = "ACTIVE"
    INACTIVE = "INACTIVE"


class Visibility(StrEnum):
    WORKSPACE = "WORKSPACE"
    PRIVATE = "PRIVATE"


class AccessLevel(StrEnum):
    VIEW = "VIEW"
    USE = "USE"
    EDIT = "EDIT"


class RunFor(StrEnum):
    AUTHOR = "AUTHOR"
    AUDIENCE = "AUDIENCE"


class Appearance(BaseModel):
    shape: Shape
    color: Color
    expression: Expression


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=128)]
Starter = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
ToolNames = Annotated[list[Name], Field(max_length=200)]


class Critic(BaseModel):
    model: str | None = None  # None is the routine's own
    criteria: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)
    ]


class SkillUse(BaseModel):
    skill_id: Annotated[str, StringConstraints(max_length=64)]
    version: int | None = Field(default=None, ge=1)  # None follows the latest
    always: bool = False  # in the prompt, rather than fetched when wanted
    run_version: int = 0  # what runs use; set by the server when it is saved


ONLY_SHOWN = {"name", "description", "appearance", "starters"}  # of a Config; these steer no run


class Config(BaseModel):
    """The content of a definition. A change to any of it is a new version."""

    name: Name
    description: str = Field(default="", max_length=2000)
    instructions: str = Field(default="", max_length=100_000)
    model: str | None = None
    fallback_models: list[str] = Field(default=[], max_length=5)
    reasoning_effort: ReasoningEffort | None = None
    max_output_tokens: int | None = Field(default=None, ge=1)
    tool_groups: list[str] = Field(default=[], max_length=100)
    only_tools: dict[str, ToolNames] = {}  # by group
    skills: list[SkillUse] = Field(default=[], max_length=20)
    ask_tools: ToolNames = []
    automatic_tools: ToolNames = []
    decline_approvals_on_message: bool = False
    approval_timeout: int = Field(default=86_400, ge=1, le=30 * 86_400)  # seconds
    max_steps: int = Field(default=25, ge=1, le=200)
    history_window: int | None = Field(default=None, ge=0, le=50)
    token_budget: int | None = Field(default=None, ge=1)
    cost_budget: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    concurrency: int = Field(default=10, ge=1, le=1000)  # runs at once
    output_schema: Any = None
    critic: Critic | None = None
    requires_purpose: bool = False
    hide_tool_details: bool = False
    appearance: Appearance | None = None
    starters: list[Starter] = Field(default=[], max_length=4)


class Definition(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID, foreign_key="workspaces.id")
    kind: DefinitionKind = column(Text)
    owner_id: str | None = column(ID, None, foreign_key="members.id")
    name: str = column(Text)
    status: AgentStatus = column(Text)
    visibility: Visibility = column(Text, Visibility.WORKSPACE)
    run_for: RunFor = column(Text, RunFor.AUTHOR)  # its schedule's; here, as it says who may edit
    version: int
    config: Config = column(DOCUMENT)  # that of the newest version
    system_key: str | None = column(Text, None)  # that of its entry in the operator's file
    system_digest: str | None = column(Text, None)  # of that entry, as it was last applied
    created_at: datetime = column(INSTANT, now)
    updated_at: datetime = column(INSTANT, now)
    deleted_at: datetime | None = column(INSTANT, None)


class Version(Row):
    definition_id: str = column(ID, primary_key=True, foreign_key="definitions.id")
    number: int = column(Integer, primary_key=True)
    workspace_id: str = column(ID)
    config: Config = column(DOCUMENT)
    created_at: datetime = column(INSTANT, now)


class Share(Row):
    """One member's access to a private definition."""

    definition_id: str = column(ID, primary_key=True, foreign_key="definitions.id")
    member_id: str = column(ID, primary_key=True, foreign_key="members.id")
    workspace_id: str = column(ID)
    level: AccessLevel = column(Text)
    created_at: datetime = column(INSTANT, now)


HIDES_TOOL_DETAILS = "(config ->> 'hide_tool_details') = 'true'"

definitions = table_of(
    Definition,
    "definitions",
    Index("definitions_hiding", "id", postgresql_where=text(HIDES_TOOL_DETAILS)),
    Index(
        "definitions_system",
        "workspace_id",
        "kind",
        "system_key",
        unique=True,
        postgresql_where=text("system_key IS NOT NULL"),
    ),
    Index(  # not of private ones, or a conflict would give a name away
        "definitions_agent_name",
        "workspace_id",
        text("lower(name)"),
        unique=True,
        postgresql_where=text("kind = 'AGENT' AND deleted_at IS NULL AND visibility = 'WORKSPACE'"),
    ),
)
versions = table_of(Version, "versions")
shares = table_of(Share, "shares")
