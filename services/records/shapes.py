"""The pure checks of an object type, and of a change to one."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from models.records import Attribute, AttributeType, ObjectType
from services.errors import Code, Refusal, check_length, invalid, too_large
from services.records.terms import TEXTUAL, as_json, path_to

MAX_ATTRIBUTES = 100
MAX_CHOICES = 200

_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
_CHOSEN = (AttributeType.CHOICE, AttributeType.MULTIPLE_CHOICE)
_TITLES = (*TEXTUAL, AttributeType.NUMBER, AttributeType.DATE)


@dataclass(frozen=True, slots=True)
class Shape:
    """A whole type, as it is wanted."""

    key: str
    name: str
    attributes: Sequence[Attribute]
    title_attribute: str | None = None  # by default, the first that can be one
    description: str = ""

    @staticmethod
    def of(kind: ObjectType) -> "Shape":
        return Shape(kind.key, kind.name, kind.attributes, kind.title_attribute, kind.description)


@dataclass(frozen=True, slots=True)
class Misfit:
    """Stored values that a change would leave wrong."""

    key: str
    test: str  # a jsonpath that is true of a record's values
    cause: str


def checked_shape(shape: Shape, type_keys: Collection[str]) -> Shape:
    """Tidied, and with its title. `type_keys` are those that a reference may point to."""
    _check_key("key", shape.key)
    check_length("name", shape.name.strip(), 100)
    check_length("description", shape.description or None, 1000)
    if not 1 <= len(shape.attributes) <= MAX_ATTRIBUTES:
        raise invalid("attributes", f"must have 1 to {MAX_ATTRIBUTES} attributes")
    attributes: list[Attribute] = []
    for index, each in enumerate(shape.attributes):
        if any(other.key.lower() == each.key.lower() for other in attributes):
            raise invalid(f"attributes.{index}.key", "is the key of an earlier attribute")
        attributes.append(_checked(f"attributes.{index}", each, {*type_keys, shape.key}))
    fit = sorted((a for a in attributes if a.type in _TITLES), key=lambda a: a.type not in TEXTUAL)
    title = next((a.key for a in fit if shape.title_attribute in (None, a.key)), None)
    if title is None:
        raise invalid("titleAttribute", f"must be an attribute of type {', '.join(_TITLES)}")
    return replace(shape, name=shape.name.strip(), attributes=attributes, title_attribute=title)


def _check_key(field: str, key: str) -> None:
    if not _KEY.fullmatch(key):
        raise invalid(field, "must be a letter, then up to 63 letters, digits or `_`")


def _checked(place: str, attribute: Attribute, type_keys: Collection[str]) -> Attribute:
    _check_key(f"{place}.key", attribute.key)
    check_length(f"{place}.name", name := attribute.name.strip() or attribute.key, 100)
    choices = tuple(choice.strip() for choice in attribute.choices)
    if bool(choices) != (attribute.type in _CHOSEN):
        raise invalid(f"{place}.choices", "must be given for CHOICE and MULTIPLE_CHOICE, only")
    if len(choices) > MAX_CHOICES:
        raise too_large(f"{place}.choices", f"{MAX_CHOICES} choices")
    for index, choice in enumerate(choices):
        check_length(f"{place}.choices.{index}", choice, 100)
    if len({choice.casefold() for choice in choices}) < len(choices):
        raise invalid(f"{place}.choices", "must differ by more than letter case")
    if attribute.target is not None and attribute.type != AttributeType.RECORD:
        raise invalid(f"{place}.target", "is only for an attribute of type RECORD")
    if attribute.target is not None and attribute.target not in type_keys:
        raise invalid(f"{place}.target", "must be the key of an object type")
    return replace(attribute, name=name, choices=choices)


def misfits(before: ObjectType, shape: Shape) -> list[Misfit]:
    """Attributes are matched by key. `shape` has been checked."""
    if shape.key != before.key:
        raise Refusal(Code.IMMUTABLE, "A type's `key` never changes.", field="key")
    wanted = {each.key: each for each in shape.attributes}
    found = (_misfit(old, wanted.get(old.key)) for old in before.attributes)
    return [each for each in found if each]


def _misfit(old: Attribute, new: Attribute | None) -> Misfit | None:
    path = path_to(old.key)
    if new is None:
        return Misfit(old.key, f"exists({path})", "would be lost with the attribute")
    from_text = old.type in TEXTUAL and new.type in (AttributeType.TEXT, AttributeType.CHOICE)
    if new.type != old.type and not from_text:
        return Misfit(old.key, f"exists({path})", f"are {old.type}, not {new.type}")
    if new.choices and not (old.choices and set(old.choices) <= set(new.choices)):
        unlisted = " && ".join(f"@ != {as_json(choice)}" for choice in new.choices)
        return Misfit(old.key, f"exists({path} ? ({unlisted}))", "are not among the new choices")
    if new.target not in (None, old.target):
        return Misfit(old.key, f"exists({path})", f"may not point to a `{new.target}`")
    return None
