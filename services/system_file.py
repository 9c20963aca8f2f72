"""The shape of the operator's file of system agents."""

import hashlib
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints, model_validator
from pydantic_core import to_jsonable_python

from models import agents
from models.agents import Config, DefinitionKind
from models.triggers import Filter, FilterMatch, FilterOperator, Rule, Schedule, TriggerType
from services.routines import with_defaults
from services.tools.descriptors import Group
from services.triggers import MAX_TRIGGERS

Key = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]


class _Strict(BaseModel, extra="forbid", defer_build=True):
    pass


class _Critic(_Strict, agents.Critic):
    pass


class _Appearance(_Strict, agents.Appearance):
    pass


class _Schedule(_Strict):
    cron: str
    timezone: str = "UTC"
    continue_conversation: bool = False
    allow_overlap: bool = False


class _Rule(_Strict):
    attribute: str
    operator: FilterOperator
    value: Any = None


class _Filter(_Strict):
    match: FilterMatch = FilterMatch.AND
    rules: list[_Rule]


class TriggerEntry(_Strict):
    key: Key
    type: TriggerType
    settings: dict[str, Any] | None = None
    filter: _Filter | None = None
    continuation_key: str | None = None
    rotation: int = Field(default=1, ge=1, le=1_000_000)

    @model_validator(mode="after")
    def _only_addresses_rotate(self) -> "TriggerEntry":
        if "rotation" in self.model_fields_set and self.type != TriggerType.WEBHOOK:
            raise ValueError("only a webhook has a `rotation`")
        return self

    def fields(self) -> dict[str, Any]:
        """TOML has dates, which become the texts that the API would be given."""
        filter = None
        if self.filter:
            rules = [
                Rule(each.attribute, each.operator, to_jsonable_python(each.value))
                for each in self.filter.rules
            ]
            filter = Filter(self.filter.match, rules)
        return {
            "enabled": True,
            "settings": to_jsonable_python(self.settings),
            "filter": filter,
            "continuation_key": self.continuation_key,
        }


class Entry(_Strict, Config):
    key: Key
    workspaces: list[str] | None = None  # None is all
    critic: _Critic | None = None
    appearance: _Appearance | None = None
    schedule: _Schedule | None = None
    triggers: list[TriggerEntry] = Field(default=[], max_length=MAX_TRIGGERS)

    def content(self, kind: DefinitionKind) -> dict[str, Any]:
        """With a null for all that it leaves out, which resets that."""
        content = dict.fromkeys(Config.model_fields)
        content |= self.model_dump(mode="json", include=set(content), exclude_unset=True)
        if kind == DefinitionKind.ROUTINE:
            return with_defaults(content)
        if content["tool_groups"] is None:
            content["tool_groups"] = [Group.MEMORY.value]
        return content

    def wanted_schedule(self) -> Schedule | None:
        return Schedule(**self.schedule.model_dump()) if self.schedule else None

    def digest(self) -> str:
        written = self.model_dump_json(exclude_unset=True, exclude={"workspaces"})
        return hashlib.sha256(written.encode()).hexdigest()


class SystemFile(_Strict):
    agents: list[Entry] = []
    routines: list[Entry] = []
