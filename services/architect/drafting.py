"""The pure rules of a draft of object types: changing it, checking it, and what it comes to."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from models.records import Attribute, AttributeType, ObjectType
from models.schema_drafts import DraftAction, DraftedType, Sample, SchemaDraft
from services.errors import Code, Refusal, invalid, too_large
from services.records.object_types import MAX_TYPES, find_type, type_named
from services.records.shapes import Shape, checked_shape
from services.records.values import Typist, attribute_named, merged_values

MAX_SAMPLES = 50

Note = dict[str, str]  # an event's detail


class DraftChange(StrEnum):
    ADDED = "ADDED"
    CHANGED = "CHANGED"
    REMOVED = "REMOVED"
    UNCHANGED = "UNCHANGED"


@dataclass(frozen=True, slots=True)
class Compared:
    """One type, as it is and as it would be."""

    shown: ObjectType  # as it would be, or as it is if it would be removed
    live: ObjectType | None
    change: DraftChange
    discard: tuple[str, ...] = ()

    def attributes(self) -> list[tuple[Attribute, DraftChange]]:
        """Those that it would have, then those that it would lose."""
        old = {each.key: each for each in self.live.attributes} if self.live else {}
        kept = [] if self.change == DraftChange.REMOVED else self.shown.attributes
        marked = [(each, _change(old.pop(each.key, None), each)) for each in kept]
        return marked + [(each, DraftChange.REMOVED) for each in old.values()]


def _change(old: object, new: object) -> DraftChange:
    if old is None:
        return DraftChange.ADDED
    return DraftChange.UNCHANGED if old == new else DraftChange.CHANGED


def compared(draft: SchemaDraft, live: Sequence[ObjectType]) -> list[Compared]:
    """Every type, by key."""
    found = {each.key: Compared(each, each, DraftChange.UNCHANGED) for each in live}
    for key, drafted in draft.types.items():
        now = found[key].live if key in found else None
        if drafted.wanted:
            change = _change(now and Shape.of(now), Shape.of(drafted.wanted))
            found[key] = Compared(drafted.wanted, now, change, drafted.discard)
        elif now:
            found[key] = Compared(now, now, DraftChange.REMOVED)
    return [found[key] for key in sorted(found)]


def resulting(draft: SchemaDraft, live: Sequence[ObjectType]) -> list[ObjectType]:
    return [each.shown for each in compared(draft, live) if each.change != DraftChange.REMOVED]


@contextmanager
def concerning(what: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.code, f"{what}: {refusal.message}") from None


def change_draft(
    draft: SchemaDraft, live: Sequence[ObjectType], given: Mapping[str, Any], typist: Typist
) -> list[Note]:
    """In place, from the tool's arguments. Giving the same again changes nothing more."""
    notes: list[Note] = []

    def key_of(name: str) -> str:
        return next(
            (k for k in (*draft.types, *(t.key for t in live)) if k.lower() == name.lower()), name
        )

    def put(key: str, drafted: DraftedType | None) -> None:
        if drafted == draft.types.get(key):
            return
        if drafted is None:
            del draft.types[key]
            action = DraftAction.REVERT_TYPE
        else:
            draft.types[key] = drafted
            action = DraftAction.CHANGE_TYPE if drafted.base else DraftAction.ADD_TYPE
            action = action if drafted.wanted else DraftAction.REMOVE_TYPE
        notes.append({"action": action.value, "type": key})

    for name in given.get("revertTypes", ()):
        put(key_of(name), None)
    for name in given.get("removeTypes", ()):
        if key_of(name) in draft.types and not find_type(live, name):
            put(key_of(name), None)
        else:
            now = type_named(live, name, "removeTypes")
            put(now.key, DraftedType(_base(now), None))
    before = resulting(draft, live)
    keys = [*(each.key for each in before), *(each["key"] for each in given.get("types", ()))]
    for each in given.get("types", ()):
        key = key_of(each["key"])
        with concerning(f"Type `{key}`"):
            shape = checked_shape(_shape(key, each, find_type(before, key)), keys)
        put(key, _drafted(draft, shape, find_type(live, key), each.get("discardValues", ())))
    for key in given.get("removeSamples", ()):
        if gone := draft.samples.pop(key, None):
            notes.append({"action": DraftAction.REMOVE_SAMPLE, "type": gone.type, "sample": key})
    earlier = dict(draft.samples)
    for each in given.get("samples", ()):
        draft.samples[each["key"]] = Sample(key_of(each["type"]), each["values"])
    draft.samples = checked_samples(draft, live, typist)
    return notes + [
        {"action": DraftAction.PUT_SAMPLE, "type": sample.type, "sample": key}
        for key, sample in draft.samples.items()
        if sample != earlier.get(key)
    ]


def _base(live: ObjectType | None) -> tuple[str, int] | None:
    return (live.id, live.version) if live else None


def _shape(key: str, given: Mapping[str, Any], before: ObjectType | None) -> Shape:
    attributes = [
        Attribute(
            each["key"],
            each.get("name", ""),
            AttributeType(each["type"]),
            each.get("required", False),
            tuple(each.get("choices", ())),
            each.get("target"),
        )
        for each in given["attributes"]
    ]
    old = Shape.of(before) if before else Shape(key, key, ())
    title = next((each.key for each in attributes if each.key == old.title_attribute), None)
    return Shape(
        key,
        given.get("name", old.name),
        attributes,
        given.get("titleAttribute", title),
        given.get("description", old.description),
    )


def _drafted(
    draft: SchemaDraft, shape: Shape, live: ObjectType | None, discard: Sequence[str]
) -> DraftedType | None:
    if live and Shape.of(live) == shape:
        return None
    fields = {name: getattr(shape, name) for name in Shape.__dataclass_fields__}
    same = draft.types.get(shape.key)
    start = (same and same.wanted) or ObjectType(id="", workspace_id=draft.workspace_id, **fields)
    return DraftedType(_base(live), start.model_copy(update=fields), tuple(discard))


def checked_samples(
    draft: SchemaDraft, live: Sequence[ObjectType], typist: Typist
) -> dict[str, Sample]:
    """Checks the types first. The samples come back with their values as records hold them."""
    for key, drafted in draft.types.items():
        if drafted.base != _base(find_type(live, key)):
            message = f"The type `{key}` has changed since it was drafted. Draft it again."
            raise Refusal(Code.CONFLICT, message)
    kinds = resulting(draft, live)
    if len({each.key for each in live} | draft.types.keys()) > MAX_TYPES:
        raise too_large("types", f"{MAX_TYPES} object types, with those of the workspace")
    keys = [each.key for each in kinds]
    for kind in kinds:
        with concerning(f"Type `{kind.key}`"):
            checked_shape(Shape.of(kind), keys)
    if len(draft.samples) > MAX_SAMPLES:
        raise too_large("samples", f"{MAX_SAMPLES} records in all")
    checked: dict[str, Sample] = {}
    for key, sample in draft.samples.items():
        with concerning(f"Sample `{key}`"):
            checked[key] = _checked_sample(type_named(kinds, sample.type), sample, checked, typist)
    return checked


def _checked_sample(
    kind: ObjectType, sample: Sample, earlier: Mapping[str, Sample], typist: Typist
) -> Sample:
    given, links = dict(sample.values), {}
    for name, value in sample.values.items():
        attribute = attribute_named(kind, place := f"values.{name[:64]}", name)
        if attribute.type == AttributeType.RECORD and value and not str(value).startswith("rec_"):
            linked = earlier.get(str(value))
            if linked is None or attribute.target not in (None, linked.type):
                problem = "must be a record's id, or the key of an earlier sample of the right type"
                raise invalid(place, problem)
            given[name], links[attribute.key] = "rec_sample", str(value)
    return replace(sample, type=kind.key, values=merged_values(kind, {}, given, typist) | links)
