"""Values as people type them, and the checks of a type."""

from zoneinfo import ZoneInfo

import pytest

from models.records import Attribute, AttributeType
from services.errors import Refusal
from services.records.shapes import Shape, checked_shape
from services.records.values import Typist, read_value

TYPIST = Typist("mem_1", ZoneInfo("Europe/Paris"))
READ = {
    "TEXT": [(42, "42"), (" a ", " a "), ("  ", None), ("a\0", "a\ufffd"), ("1.0", "1.0")],
    "NUMBER": [
        *[("42", 42), (42.0, 42), (" -1.5e3 ", -1500), ("1,234.50", 1234.5), ("12,5", 12.5)],
        *[("1.234,5", 1234.5), ("1 234 567", 1234567), ("0,125", 0.125), (0, 0), (1e-7, 1e-7)],
    ],
    "BOOLEAN": [("Yes", True), (0, False), (False, False)],
    "DATE": [
        (typed, "2027-01-31")
        for typed in (
            *("2027-01-31", "2027-01-31T23:30:00-05:00", "31/01/2027", "1/31/2027"),
            *("31 January 2027", "Jan 31, 2027", "2027/1/31"),
        )
    ],
    "DATE_TIME": [
        (typed, "2027-01-30T23:00:00.000Z")
        for typed in ("2027-01-31", "2027-01-31 00:00", "2027-01-30t23:00:00z")
    ],
    "CHOICE": [(" won", "Won")],
    "MULTIPLE_CHOICE": [("won, OPEN", ["Open", "Won"]), (["won", "Won"], ["Won"]), ([], None)],
    "EMAIL": [(" ada@example.com", "ada@example.com")],
    "URL": [("https://example.com/a", "https://example.com/a")],
    "MEMBER": [("Me", "mem_1")],
}
REFUSED = {
    "TEXT": [(["a"], "not a list"), ("a" * 10_001, "10,000")],
    "NUMBER": [("1,234", "1234 or 1.234"), ("$5", "no unit"), (True, "a number"), (2**53 + 1, "±")],
    "BOOLEAN": [("maybe", "true or false")],
    "DATE": [("01/02/2027", "the day or the month first"), ("2027-02-30", "a day")],
    "DATE_TIME": [("2027-10-31T02:30", "add an offset"), ("0001-01-01T00:00+09:00", "years")],
    "CHOICE": [("wn", "Open, Won")],
    "MULTIPLE_CHOICE": [(["Won", "x"], "Open, Won")],
    "EMAIL": [("ada", "email")],
    "URL": [("javascript:alert(1)", "https://"), ("http://[", "https://")],
    "RECORD": [("Acme", "rec_")],
    "MEMBER": [("Ada", "mem_")],
}


def read(kind, typed):
    attribute = Attribute("a", "A", AttributeType(kind), choices=("Open", "Won"))
    return read_value(attribute, typed, TYPIST, "values.a")


@pytest.mark.parametrize("kind", READ)
def test_what_is_clear_is_stored_in_one_form(kind):
    for typed, stored in READ[kind]:
        assert repr(read(kind, typed)) == repr(stored)
        assert read(kind, stored) == stored


@pytest.mark.parametrize("kind", REFUSED)
def test_the_rest_is_refused_with_its_place_and_cause(kind):
    for typed, cause in REFUSED[kind]:
        with pytest.raises(Refusal) as refusal:
            read(kind, typed)
        assert refusal.value.details == {"field": "values.a"}
        assert cause in refusal.value.message


@pytest.mark.parametrize(
    ("second", "field"),
    [
        (Attribute("A", "", AttributeType.TEXT), "key"),
        (Attribute("b c", "", AttributeType.TEXT), "key"),
        (Attribute("b", "", AttributeType.CHOICE), "choices"),
        (Attribute("b", "", AttributeType.CHOICE, choices=("x", "X ")), "choices"),
        (Attribute("b", "", AttributeType.RECORD, target="nothing"), "target"),
    ],
)
def test_a_wrong_attribute_is_named(second, field):
    with pytest.raises(Refusal) as refusal:
        checked_shape(Shape("t", "T", [Attribute("a", "", AttributeType.TEXT), second]), [])
    assert refusal.value.details == {"field": f"attributes.1.{field}"}
