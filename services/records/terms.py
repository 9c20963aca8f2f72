"""What the indexes hold of a record.

Its `terms` are ` @type ~owner + words `, where `+` means that it is the workspace's. Then, for each
attribute that is set, come ` :key: =hash words `. No word has any of those signs.

To those, `record_parts` in SQL adds `%key/abc` for each place in a short text: the three characters
that start there, or fewer at its end. A text that it leaves whole has only `%key`.
"""

import hashlib
import string
from datetime import UTC, datetime
from typing import Any

import msgspec

from infra.words import words_of
from models.agents import Visibility
from models.records import BLOCK_BITS, Attribute, AttributeType, Measure, ObjectType, Record

IN_THE_OPEN = "+"
MEASURED = (AttributeType.NUMBER, AttributeType.DATE, AttributeType.DATE_TIME)
TEXTUAL = (AttributeType.TEXT, AttributeType.EMAIL, AttributeType.URL, AttributeType.CHOICE)
_SEARCHED = (*TEXTUAL, AttributeType.MULTIPLE_CHOICE, AttributeType.NUMBER)
PART_CHARACTERS = 3
# As `record_parts` does. No other letters fold alike in every database.
_FOLDED = str.maketrans(string.ascii_uppercase + " '\\#", string.ascii_lowercase + "____")


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def path_to(key: str) -> str:
    """In jsonpath, where a comparison with a list holds if it does for any item."""
    return f"$.{as_json(key)}"


def type_term(type_id: str) -> str:
    return f"@{type_id}"


def owner_term(member_id: str) -> str:
    return f"~{member_id}"


def set_term(key: str) -> str:
    return f":{key}:"


def value_term(key: str, value: Any) -> str:
    return f"={hashlib.sha256(f'{key}={as_json(value)}'.encode()).hexdigest()[:16]}"


def part_term(key: str, part: str) -> str:
    return f"{whole_term(key)}/{part.translate(_FOLDED)}"


def whole_term(key: str) -> str:
    return f"%{key}"


def terms_of(kind: ObjectType, record: Record) -> str:
    terms = [type_term(kind.id), *words_of([record.external_id or ""])]
    terms += [owner_term(record.owner_id)] if record.owner_id else []
    terms += [IN_THE_OPEN] if record.visibility == Visibility.WORKSPACE else []
    for attribute in kind.attributes:
        if (value := record.values.get(attribute.key)) is not None:
            items = value if isinstance(value, list) else [value]
            terms += [set_term(attribute.key), *(value_term(attribute.key, one) for one in items)]
            terms += words_of([*map(str, items)]) if attribute.type in _SEARCHED else []
    return f" {' '.join(' '.join(terms).split())} "


def amount_of(attribute: Attribute, value: Any) -> float:
    if attribute.type == AttributeType.NUMBER:
        return float(value)
    return datetime.fromisoformat(value).replace(tzinfo=UTC).timestamp()


def measures_of(kind: ObjectType, record: Record) -> list[Measure]:
    return [
        Measure(
            record_id=record.id,
            attribute=attribute.key,
            workspace_id=record.workspace_id,
            type_id=kind.id,
            block=record.number >> BLOCK_BITS,
            amount=amount_of(attribute, record.values[attribute.key]),
            number=record.number,
        )
        for attribute in kind.attributes
        if attribute.type in MEASURED and attribute.key in record.values
    ]
