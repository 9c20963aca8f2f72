"""A definition with its schedule and triggers, as the architect and its cards show it."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from pydantic.alias_generators import to_camel

from infra.database import Queries
from models.agents import AgentStatus, Config, Definition, DefinitionKind
from models.triggers import Trigger
from services.access import Caller
from services.tools.descriptors import ROUTINE_GRANT
from services.tools.routines import granted_routines, hidden_routines

_ALWAYS_SHOWN = {"name", "description", "instructions", "model", "tool_groups"}
_DEFAULTS = {
    to_camel(name): field.default
    for name, field in Config.model_fields.items()
    if name not in _ALWAYS_SHOWN
}
_STEERING = {"id", "type", "author_id", "enabled", "settings", "filter", "continuation_key"}


@dataclass(frozen=True, slots=True)
class Snapshot:
    definition: Definition
    triggers: Sequence[Trigger]  # the schedule too, by id
    hidden: Collection[str]  # grants of routines that the reader cannot see

    @staticmethod
    async def of(
        db: Queries, caller: Caller, definition: Definition, triggers: Sequence[Trigger]
    ) -> "Snapshot":
        ids = await hidden_routines(db, caller, granted_routines(definition.config.tool_groups))
        hidden = [ROUTINE_GRANT + each for each in ids]
        return Snapshot(definition.model_copy(deep=True), triggers, hidden)

    @property
    def revision(self) -> str:
        """It covers all that a card shows, and nothing that a run or a webhook's call changes."""
        facts = [
            self.definition.model_dump(
                include={"id", "version", "status", "visibility", "run_for"}
            ),
            *(each.model_dump(include={*_STEERING, "schedule"}) for each in self.triggers),
        ]
        return hashlib.sha256(msgspec.json.encode(facts, order="sorted")).hexdigest()[:16]

    @property
    def is_on(self) -> bool:
        if self.definition.kind == DefinitionKind.AGENT:
            return self.definition.status == AgentStatus.ACTIVE
        return any(each.enabled for each in self.triggers)

    def setup(self, known_triggers: Collection[str] | None = None) -> dict[str, Any]:
        """As `upsert_agent` takes it, less the lesser fields that have their defaults.

        Built field by field, so that a webhook's address and last call are never in it.
        """
        config = self.definition.config
        content = _camel(config.model_dump(mode="json"))
        content["toolGroups"] = [each for each in config.tool_groups if each not in self.hidden]
        content["skills"] = [
            _camel(use.model_dump(exclude={"run_version"})) for use in config.skills
        ]
        schedule = None
        if stored := next((each.schedule for each in self.triggers if each.schedule), None):
            schedule = {
                "cron": stored.cron,
                "timezone": stored.timezone,
                "continueConversation": bool(stored.continue_conversation),
                "allowOverlap": bool(stored.allow_overlap),
                "runFor": self.definition.run_for.value,
            }
        triggers = [
            {"triggerId": each.id if known_triggers is None or each.id in known_triggers else None}
            | _camel(
                each.model_dump(
                    mode="json", include={"type", "settings", "filter", "continuation_key"}
                )
            )
            for each in self.triggers
            if each.type
        ]
        return {
            **{k: v for k, v in content.items() if k not in _DEFAULTS or v != _DEFAULTS[k]},
            "visibility": self.definition.visibility.value,
            "schedule": schedule,
            "triggers": triggers,
        }

    def heading(self) -> dict[str, Any]:
        return {
            "definitionId": self.definition.id,
            "kind": self.definition.kind.value,
            "name": self.definition.name,
            "revision": self.revision,
            "on": self.is_on,
        }


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Between two setups."""
    old, new = {**_DEFAULTS, **before}, {**_DEFAULTS, **after}
    return [
        {"field": name, "before": old[name], "after": new[name]}
        for name in {**after, **before}
        if old[name] != new[name]
    ]


def _camel(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {to_camel(name): value for name, value in fields.items()}
