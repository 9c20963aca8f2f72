"""The table of `make limits`: its cheap trials, and its agreement with the schema and the docs."""

import re

import pytest
from graphql import get_named_type, is_input_object_type

from benchmarks.limits import fields, page
from benchmarks.limits.cases import Rig, outcome_of
from tests.access.documents import ROOTS, SCHEMA

pytestmark = pytest.mark.filterwarnings("ignore:Sending a large body")  # aiohttp, as a client

STATED = re.compile(r"(?:[Uu]p to|[01] to) (\d[\d,^]*\d|\d)( [KM]B| days\b(?! without))?")
QUICK = [limit for limit in page.LIMITS if limit.quick]
SHARES = 3  # a server for each limit would cost more than the trials


@pytest.mark.parametrize("share", range(SHARES))
async def test_a_limit_can_be_reached_and_not_passed(server, model, host, share):
    wrong = []
    for limit in QUICK[share::SHARES]:
        for size, expected in (limit.sides["at"], limit.sides["past"]):
            outcome = await outcome_of(Rig(server.db, model, host, server.owner), limit.trial, size)
            if outcome not in expected:
                wrong.append((limit.what, size, outcome))
    assert wrong == []


def description_at(path):
    root, argument, *names = path
    found = next(kind.fields[root] for kind in ROOTS.values() if root in kind.fields).args[argument]
    for name in names:
        found = get_named_type(found.type).fields[name]
    return found.description


def test_each_limit_on_a_field_is_in_its_description():
    assert [
        (limit.what, limit.stated)
        for limit in fields.LIMITS
        if not re.search(
            rf"(?<![\d,]){re.escape(limit.stated)}(?!,?\d)", description_at(limit.path)
        )
    ] == []


def test_each_limit_in_an_inputs_description_is_tried():
    """Inputs that share a field share its check, so one of them is enough."""
    tried = {(limit.path[-1], limit.stated) for limit in fields.LIMITS}
    assert [
        f"{kind.name}.{name}: add a row for {''.join(figure)} to benchmarks/limits/fields.py"
        for kind in filter(is_input_object_type, SCHEMA.type_map.values())
        for name, field in kind.fields.items()
        for figure in STATED.findall(field.description)
        if (name, "".join(figure)) not in tried
    ] == []


def test_the_page_has_the_numbers_of_the_code():
    assert page.PAGE.read_text() == page.written(), "Run `make limits ARGS=--page`."
