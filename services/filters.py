"""Reads values out of what fired a trigger, for its filter and its continuation key."""

from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec

from models.triggers import Filter, FilterMatch, FilterOperator, Rule
from services.errors import check_length, invalid, too_large

MAX_RULES = 50
MAX_KEY_CHARACTERS = 512


def check_path(field: str, path: str | None) -> None:
    check_length(field, path, 256)
    if path is not None and not all(path.split(".")):
        raise invalid(field, "must be a dotted path, such as `order.id`")


def check_size(filter: Filter) -> None:
    if not 1 <= len(filter.rules) <= MAX_RULES:
        raise invalid("filter.rules", f"must have 1 to {MAX_RULES} rules")
    if len(msgspec.json.encode(filter)) > 32_768:
        raise too_large("filter", "32 KB of JSON")


def check_filter(filter: Filter) -> None:
    check_size(filter)
    for index, rule in enumerate(filter.rules):
        field = f"filter.rules.{index}"
        check_path(f"{field}.attribute", rule.attribute)
        if rule.operator == FilterOperator.IN and not isinstance(rule.value, list):
            raise invalid(f"{field}.value", "must be a list")
        if rule.operator == FilterOperator.CONTAINS and rule.value is None:
            raise invalid(f"{field}.value", "must say what to look for")
        ordered = rule.operator in (FilterOperator.GREATER_THAN, FilterOperator.LESS_THAN)
        if ordered and _number(rule.value) is None:
            raise invalid(f"{field}.value", "must be a number")


def matches(filter: Filter, payload: Any) -> bool:
    combine = all if filter.match == FilterMatch.AND else any
    pools: dict[int, _Pool] = {}  # of the payload's lists, which many rules may search
    return combine(_holds(rule, value_at(payload, rule.attribute), pools) for rule in filter.rules)


def continuation_key(payload: Any, path: str) -> str | None:
    value = value_at(payload, path)
    key = None if isinstance(value, bool) else _spelled(value)
    return key if isinstance(key, str) and 1 <= len(key) <= MAX_KEY_CHARACTERS else None


def value_at(payload: Any, path: str) -> Any:
    for name in path.split("."):
        if isinstance(payload, list) and name.isdecimal() and int(name) < len(payload):
            payload = payload[int(name)]
        else:
            payload = payload.get(name) if isinstance(payload, dict) else None
    return payload


class _Pool:
    """Values to look among. Two texts must be the same, but the number 19.9 is also "19.90"."""

    def __init__(self, values: list[Any]) -> None:
        self._nested = [each for each in values if isinstance(each, list | dict)]
        plain = {(type(each), each) for each in values if not isinstance(each, list | dict)}
        self._spellings = {_spelled(each) for _, each in plain}
        self._numbers = {(kind is str, _number(each)) for kind, each in plain}

    def __contains__(self, value: Any) -> bool:
        if isinstance(value, list | dict):
            return value in self._nested
        if _spelled(value) in self._spellings:
            return True
        number = _number(value)
        return number is not None and (not isinstance(value, str), number) in self._numbers


def _holds(rule: Rule, value: Any, pools: dict[int, _Pool]) -> bool:
    match rule.operator:
        case FilterOperator.EQUALS:
            return value in _Pool([rule.value])
        case FilterOperator.NOT_EQUALS:
            return value not in _Pool([rule.value])
        case FilterOperator.IN:
            return value in _Pool(rule.value)
        case FilterOperator.CONTAINS if isinstance(value, list):
            if id(value) not in pools:
                pools[id(value)] = _Pool(value)
            return rule.value in pools[id(value)]
        case FilterOperator.CONTAINS:
            part = _spelled(rule.value)
            return isinstance(value, str) and isinstance(part, str) and part in value
        case FilterOperator.IS_SET | FilterOperator.IS_NOT_SET:
            return (value is not None) == (rule.operator == FilterOperator.IS_SET)
    number, bound = _number(value), _number(rule.value)
    if number is None or bound is None:
        return False
    return number > bound if rule.operator == FilterOperator.GREATER_THAN else number < bound


def _spelled(value: Any) -> Any:
    """A form has only text, so 42, 42.0 and "42" are one value, as are true and "true"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).lower() if isinstance(value, int | float) else value


def _number(value: Any) -> Decimal | None:
    with suppress(InvalidOperation):
        if isinstance(text := _spelled(value), str) and (number := Decimal(text)).is_finite():
            return number
    return None
