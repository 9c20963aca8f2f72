"""Turns a filter into an exact test of a record's values, and into what the indexes can find."""

import math
import re
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from models.records import Attribute, AttributeType, ObjectType
from models.triggers import Filter, FilterMatch, FilterOperator, Rule
from services.errors import invalid, too_large
from services.filters import MAX_RULES
from services.records.terms import (
    MEASURED,
    PART_CHARACTERS,
    TEXTUAL,
    amount_of,
    as_json,
    part_term,
    path_to,
    set_term,
    value_term,
    whole_term,
)
from services.records.values import Typist, attribute_named, read_value

MAX_FILTER_VALUES = 100
MAX_PART_CHARACTERS = 200
PROBES = 8  # places of a part that are looked up; more would rule out little more

Range = tuple[str, float, float]
"""An attribute's key, and the amounts that it lies strictly between."""


@dataclass(frozen=True, slots=True)
class Lead:
    """Where matches may be: among the records with these terms, or in any of these ranges."""

    terms: str | None = None  # a tsquery, which is empty for all records
    ranges: list[Range] = field(default_factory=list)
    gates: list[Range] = field(default_factory=list)  # a block with nothing in one has no match


def term(text: str) -> str:
    """For a tsquery. `#` is replaced by the block that is searched."""
    return f"'#{text}'"


def read_filter(kind: ObjectType, filter: Filter, typist: Typist) -> tuple[str, list[Lead]]:
    """A jsonpath, and leads that each reach every match. The first is best if all are wide."""
    if not 1 <= len(filter.rules) <= MAX_RULES:
        raise invalid("filter.rules", f"must have 1 to {MAX_RULES} rules")
    if sum(len(r.value) for r in filter.rules if isinstance(r.value, list)) > MAX_FILTER_VALUES:
        raise too_large("filter", f"{MAX_FILTER_VALUES} values in its lists")
    read = [_read(kind, rule, typist, f"filter.rules.{n}") for n, rule in enumerate(filter.rules)]
    tests = [f"({test})" for test, _ in read]
    terms = [lead.terms for _, lead in read if lead.terms is not None]
    ranges = [each for _, lead in read for each in lead.ranges]
    if filter.match == FilterMatch.OR and len(read) > 1:
        either = Lead(" | ".join(terms) or None, ranges)
        return " || ".join(tests), [either, Lead("")] if either.ranges else [either]
    narrowest: dict[str, Range] = {}
    for key, low, high in ranges:
        _, above, below = narrowest.get(key, (key, low, high))
        narrowest[key] = (key, max(low, above), min(high, below))
    shared = Lead(" & ".join(terms), gates=list(narrowest.values()))
    return " && ".join(tests), [shared, *(Lead(None, [each]) for each in narrowest.values())]


def _read(kind: ObjectType, rule: Rule, typist: Typist, place: str) -> tuple[str, Lead]:
    attribute = attribute_named(kind, f"{place}.attribute", rule.attribute)
    key, operator, value_place = attribute.key, rule.operator, f"{place}.value"
    path, is_list = path_to(key), attribute.type == AttributeType.MULTIPLE_CHOICE
    match operator:
        case FilterOperator.IS_SET:
            return f"exists({path})", Lead(term(set_term(key)))
        case FilterOperator.IS_NOT_SET:
            return f"!exists({path})", Lead(f"!{term(set_term(key))}")
        case FilterOperator.GREATER_THAN | FilterOperator.LESS_THAN:
            if attribute.type not in MEASURED:
                raise invalid(f"{place}.operator", "can compare only numbers, dates and times")
            bound = _one(attribute, rule.value, typist, value_place)
            amount = amount_of(attribute, bound)
            if operator == FilterOperator.GREATER_THAN:
                return f"{path} > {as_json(bound)}", Lead(None, [(key, amount, math.inf)])
            return f"{path} < {as_json(bound)}", Lead(None, [(key, -math.inf, amount)])
        case FilterOperator.CONTAINS if not is_list:
            if attribute.type not in TEXTUAL:
                raise invalid(f"{place}.operator", "can look only in text and multiple choices")
            cases = _cases(rule.value, value_place)
            pattern = "".join(f"[{re.escape(each)}]" for each in cases)
            return f"{path} like_regex {as_json(pattern)}", Lead(_may_contain(key, cases))
        case FilterOperator.IN if not isinstance(rule.value, list) or not rule.value:
            raise invalid(value_place, "must be a list of at least one value")
    typed = rule.value if operator == FilterOperator.IN else [rule.value]
    values = [_one(attribute, each, typist, value_place) for each in typed]
    test = " || ".join(f"{path} == {as_json(each)}" for each in values)
    terms = " | ".join(term(value_term(key, each)) for each in values)
    negation = "!" if operator == FilterOperator.NOT_EQUALS else ""
    return f"{negation}({test})", Lead(f"{negation}({terms})")


def _one(attribute: Attribute, typed: Any, typist: Typist, place: str) -> Any:
    if (value := read_value(attribute, typed, typist, place)) is None:
        raise invalid(place, "must be given; IS_NOT_SET finds records without one")
    if isinstance(value, list) and len(value) > 1:
        raise invalid(place, "must be one choice; use IN for any of several")
    return value[0] if isinstance(value, list) else value


def _cases(part: Any, place: str) -> list[str]:
    """Each character in every letter case, whatever the database's locale."""
    if isinstance(part, list | dict | None) or not 1 <= len(str(part)) <= MAX_PART_CHARACTERS:
        raise invalid(place, f"must be a text of 1 to {MAX_PART_CHARACTERS} characters")
    cases = ({one for one in (c, c.lower(), c.upper()) if len(one) == 1} for c in str(part))
    return ["".join(sorted(each)) for each in cases]


def _may_contain(key: str, cases: list[str]) -> str:
    starts = range(max(1, len(cases) - PART_CHARACTERS + 1))
    goes_on = ":*" * (len(cases) < PART_CHARACTERS)
    places = []
    for start in starts[:: math.ceil(len(starts) / PROBES)]:
        spellings = product(*cases[start : start + PART_CHARACTERS])
        terms = {term(part_term(key, "".join(each))) + goes_on for each in spellings}
        places.append(f"({' | '.join(sorted(terms))})")
    return f"({term(whole_term(key))} | {' & '.join(places)})"
