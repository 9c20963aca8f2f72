"""What a write asks for, and the change that it comes to. All of it is pure."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from enum import Enum, auto
from functools import cached_property
from typing import Any

from models.agents import Visibility
from models.base import new_id, now
from models.records import ChangeKind, Difference, ObjectType, Record
from services.access import Caller
from services.errors import Code, Refusal, check_length, invalid
from services.permissions import Permission
from services.records.object_types import TITLE_CHARACTERS, stale
from services.records.values import Typist, merged_values

OWNER = "$ownerId"
_FACTS = {"external_id": "$externalId", "owner_id": OWNER, "visibility": "$visibility"}


@dataclass(frozen=True, slots=True)
class Actor:
    """Who writes. All but the caller is known only of a tool's call."""

    caller: Caller
    definition_id: str | None = None
    run_id: str | None = None
    depth: int = 0  # of that run
    session_id: str | None = None
    call_id: str | None = None
    zone: tzinfo = UTC

    @property
    def typist(self) -> Typist:
        return Typist(self.caller.member_id, self.zone)


class Action(Enum):
    CREATE = auto()
    UPDATE = auto()
    UPSERT = auto()
    DELETE = auto()


@dataclass(frozen=True, slots=True)
class Write:
    action: Action
    target: str  # a type's key or id to create or upsert, and otherwise a record's id
    values: Any = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)  # external_id, owner_id, visibility
    expected_version: int | None = None
    place: str = ""  # put before the field in a refusal, as in `records.3.`

    @property
    def names_type(self) -> bool:
        return self.action in (Action.CREATE, Action.UPSERT)


@dataclass(frozen=True)
class Change:
    type: ObjectType
    before: Record | None
    after: Record | None

    @property
    def record(self) -> Record:
        record = self.after or self.before
        assert record is not None
        return record

    @property
    def kind(self) -> ChangeKind | None:
        """None if the write changed nothing."""
        if self.before and self.after:
            return ChangeKind.UPDATED if self.differences else None
        return ChangeKind.CREATED if self.after else ChangeKind.DELETED

    @cached_property
    def differences(self) -> list[Difference]:
        old, new = _flat(self.before), _flat(self.after)
        keys = [*(each.key for each in self.type.attributes), *_FACTS.values()]
        return [Difference(k, old.get(k), new.get(k)) for k in keys if old.get(k) != new.get(k)]


def _flat(record: Record | None) -> dict[str, Any]:
    if record is None:
        return {}
    return record.values | {key: getattr(record, name) for name, key in _FACTS.items()}


def change_for(actor: Actor, write: Write, kind: ObjectType, before: Record | None) -> Change:
    caller, place = actor.caller, write.place
    if before and write.expected_version not in (None, before.version):
        raise stale("record", before.version, f"{place}expectedVersion")
    if write.action == Action.DELETE:
        return Change(kind, before, None)
    start = before or Record(
        id=new_id("rec"), workspace_id=kind.workspace_id, type_id=kind.id, owner_id=caller.member_id
    )
    values = merged_values(kind, start.values, write.values, actor.typist, f"{place}values")
    title = str(values.get(kind.title_attribute, ""))[:TITLE_CHARACTERS]
    after = start.model_copy(update={**write.facts, "values": values, "title": title})
    _check_facts(caller, place, before, after)
    change = Change(kind, before, after)
    if change.kind == ChangeKind.UPDATED:
        after.version, after.updated_at = start.version + 1, now()
    return change


def _check_facts(caller: Caller, place: str, before: Record | None, after: Record) -> None:
    check_length(f"{place}externalId", after.external_id, 255)
    if before and (before.owner_id, before.visibility) != (after.owner_id, after.visibility):
        is_owner = caller.member is not None and before.owner_id == caller.member_id
        if not is_owner and not caller.may(Permission.MANAGE_RECORDS):
            message = "Changing the owner or visibility of another's record needs `records:manage`."
            raise Refusal(Code.FORBIDDEN, message)
    if after.visibility == Visibility.PRIVATE:
        if after.owner_id != caller.person().id:
            raise invalid(f"{place}visibility", "can be PRIVATE only for a record that you own")
    elif after.external_id and (before is None or identity_of(before) != identity_of(after)):
        caller.require(Permission.READ_RECORDS)  # or a clash would reveal a record


def identity_of(record: Record) -> tuple[str, str | None, Visibility]:
    """No two records that one caller can see have the same, unless it has no external id."""
    return record.type_id, record.external_id, record.visibility
