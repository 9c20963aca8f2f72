import pytest

from models.triggers import Filter, FilterMatch, FilterOperator, Rule
from services import filters
from tests.support.client import refused
from tests.support.routines import call, runs_of, started_by, update_trigger

BODY = {
    "state": "open",
    "total": 42,
    "price": "19.90",
    "paid": True,
    "none": None,
    "tags": ["new", 7],
    "items": [{"sku": "a-1"}],
}


@pytest.mark.parametrize(
    ("attribute", "operator", "holding", "failing"),
    [
        ("state", "EQUALS", ["open"], ["Open", None, ["open"]]),
        ("total", "EQUALS", [42, 42.0, "42", "42.0"], [43, "42 a", True]),
        ("price", "EQUALS", [19.9, "19.90"], [19, "19.9"]),
        ("paid", "EQUALS", [True, "true"], [1, False]),
        ("items.0.sku", "EQUALS", ["a-1"], ["a"]),
        ("items.1.sku", "EQUALS", [None], ["a-1"]),
        ("state.deeper", "NOT_EQUALS", ["open"], [None]),
        ("total", "IN", [["1", "42"]], [[], [4, 2]]),
        ("tags", "CONTAINS", ["new", "7"], ["ne", None]),
        ("state", "CONTAINS", ["pe"], ["x", None, {}]),
        ("total", "CONTAINS", [], [4]),
        ("price", "GREATER_THAN", [19, "3"], [19.9, 100]),
        ("total", "LESS_THAN", [42.5], [42]),
        ("state", "LESS_THAN", [], [1]),
        ("paid", "GREATER_THAN", [], [0]),
        ("state", "IS_SET", [None], []),
        ("none", "IS_SET", [], [None]),
        ("missing", "IS_NOT_SET", [None], []),
    ],
)
def test_rules(attribute, operator, holding, failing):
    def holds(value):
        rule = Rule(attribute, FilterOperator(operator), value)
        return filters.matches(Filter(FilterMatch.AND, [rule]), BODY)

    assert [value for value in holding + failing if holds(value)] == holding


def test_what_is_usable_as_a_continuation_key():
    def key(value):
        return filters.continuation_key({"a": {"b": value}}, "a.b")

    assert [key(value) for value in (42, 42.0, "42", 0, 1.5)] == ["42", "42", "42", "0", "1.5"]
    assert key("x" * 512) == "x" * 512
    assert {key(value) for value in ("", "x" * 513, True, None, [1], {"id": 1})} == {None}


async def test_only_calls_that_match_start_runs(owner):
    rules = [
        {"attribute": "state", "operator": "EQUALS", "value": "open"},
        {"attribute": "total", "operator": "GREATER_THAN", "value": 10},
    ]
    routine_id = await owner.create_routine()
    hook = await owner.create_webhook(routine_id, filter={"rules": rules})
    assert await started_by(owner, hook, data={"state": "open", "total": "11"})
    for body in ({"state": "open"}, [1], "open"):
        assert await call(owner, hook, body) == (202, {"runId": None})

    either, selection = (
        {"match": "OR", "rules": rules},
        "filter { match rules { attribute operator value } }",
    )
    await update_trigger(owner, hook["id"], filter=either)
    assert await update_trigger(owner, hook["id"], selection, enabled=True) == {"filter": either}
    assert await started_by(owner, hook, {"state": "open"})
    assert await started_by(owner, hook, {}) is None
    assert await update_trigger(owner, hook["id"], selection, filter=None) == {"filter": None}
    assert await started_by(owner, hook, {})
    assert len(await runs_of(owner, routine_id)) == 3


async def test_a_filter_that_makes_no_sense_is_refused(owner):
    routine_id = await owner.create_routine()
    rule = {"attribute": "a", "operator": "EQUALS", "value": 1}
    for rules, field in [
        ([], "filter.rules"),
        ([rule] * 51, "filter.rules"),
        ([rule, rule | {"attribute": "a..b"}], "filter.rules.1.attribute"),
        ([rule | {"operator": "IN"}], "filter.rules.0.value"),
        ([rule | {"operator": "LESS_THAN", "value": "NaN"}], "filter.rules.0.value"),
        ([rule | {"operator": "CONTAINS", "value": None}], "filter.rules.0.value"),
        ([rule | {"value": "x" * 40_000}], "filter"),
    ]:
        error = await refused(owner.create_webhook(routine_id, filter={"rules": rules}))
        assert error.field == field
    for path in ("", "a."):
        error = await refused(owner.create_webhook(routine_id, continuationKey=path))
        assert error.field == "continuationKey"
