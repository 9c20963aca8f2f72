"""Input objects, which are made while their values are checked."""

from enum import Enum

from graphql import Undefined

from app import build_schema
from tests.support.client import refused

UPDATE = """mutation($id: ID!, %s) {
  updateSession(input: {sessionId: $id, %s}) { session { title purpose metadata } } }"""


async def test_a_variable_that_is_left_out_is_not_null(owner):
    session_id = await owner.create_session(title="Kept", purpose="Cleared")
    document = UPDATE % ("$title: String, $purpose: String", "title: $title, purpose: $purpose")
    changed = await owner.query(document, id=session_id, purpose=None)
    assert changed["session"] == {"title": "Kept", "purpose": None, "metadata": None}


async def test_variables_inside_a_json_literal(owner):
    session_id = await owner.create_session()
    declared = "$at: DateTime, $mode: SessionMode, $filters: [SessionFilter!]"
    document = UPDATE % (declared, "metadata: {at: $at, mode: $mode, more: [$filters]}")
    given = {"at": "2027-01-31T09:30:00Z", "mode": "DISCUSSION"}
    changed = await owner.query(document, id=session_id, **given)
    assert changed["session"]["metadata"] == given | {"more": [None]}
    error = await refused(owner.query(document, id=session_id, filters=[{"unread": True}]))
    assert (error.code, "Declare it as JSON" in error.message) == ("VALIDATION_FAILED", True)


def test_no_default_is_a_list_or_an_object():
    """graphql-core gives every request the same one, so a change to it would reach the next."""
    defaults = {
        f"{kind}.{name}": each.default.value if each.default else each.default_value
        for kind in build_schema()._schema.type_map.values()
        for name, field in getattr(kind, "fields", {}).items()
        for each in getattr(field, "args", {name: field}).values()
        if each.default or each.default_value is not Undefined
    }
    assert "SendMessageInput.whenBusy" in defaults
    fixed = str | int | float | Enum | None
    assert [name for name, value in defaults.items() if not isinstance(value, fixed)] == []
