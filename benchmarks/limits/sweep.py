"""Sends a huge value in each input of each operation, to find those that need a limit.

The operations and their workspace are those of tests/access. A huge value may be refused or
ignored, but neither stored nor sent back.
"""

import copy
import json

from graphql import (
    GraphQLEnumType,
    get_named_type,
    get_nullable_type,
    is_input_object_type,
    is_list_type,
    is_required_input_field,
    parse_value,
    value_from_ast_untyped,
)

from benchmarks.limits.cases import names
from tests.access.asking import ask
from tests.access.documents import ROOTS
from tests.access.rules import RULES

CHARACTERS, ITEMS = 4_000_000, 40_000
MOST_KEPT = 100_000  # characters, in a row or an answer
_SIMPLEST = {"Int": 1, "Float": 1, "Boolean": True, "DateTime": "2027-01-01T00:00:00Z"}
_LARGEST_ROW = "SELECT name, length(whole) FROM undo.journal ORDER BY 2 DESC LIMIT 1"


def _simplest(kind):
    kind = get_nullable_type(kind)
    if is_list_type(kind):
        return [_simplest(kind.of_type)]
    if is_input_object_type(kind):
        needed = {name: f for name, f in kind.fields.items() if is_required_input_field(f)}
        return {name: _simplest(field.type) for name, field in needed.items()}
    return next(iter(kind.values)) if isinstance(kind, GraphQLEnumType) else _scalar(kind)


def _scalar(kind):
    return _SIMPLEST.get(kind.name, "a")


def _swellings(kind, path):
    """Each place in a value of this type, with what makes the value huge there."""
    kind = get_nullable_type(kind)
    if is_list_type(kind):
        if get_named_type(kind).name in ("String", "ID") and not is_list_type(kind.of_type):
            yield f"{path} (different items)", lambda _: names(ITEMS)
        yield f"{path} (one item, repeated)", lambda given: (given or _simplest(kind))[:1] * ITEMS
        for place, swell in _swellings(kind.of_type, f"{path}.0"):
            yield place, lambda given, swell=swell: [swell((given or [None])[0])]
    elif is_input_object_type(kind):
        for name, field in kind.fields.items():
            for place, swell in _swellings(field.type, f"{path}.{name}"):

                def within(given, name=name, swell=swell):
                    given = given or _simplest(kind)
                    return given | {name: swell(given.get(name))}

                yield place, within
    elif kind.name in ("String", "ID", "JSON", "DateTime", "Date"):
        yield path, lambda _: "a " * (CHARACTERS // 2)
        if kind.name == "JSON":
            yield f"{path} (keys)", lambda _: dict.fromkeys(names(ITEMS), "a" * 90)


def inputs():
    """The name of each input, and its trial. An operation is tried by the first of its rules."""
    rules = {rule.field: rule for rule in reversed(RULES) if not rule.bad_input}
    for rule in reversed(rules.values()):
        declared = ROOTS[rule.kind].fields[rule.field]
        for name, argument in declared.args.items():
            for place, swell in _swellings(argument.type, name):
                yield f"{rule.field} {place}", _trial(rule, declared, name, swell)


def _trial(rule, declared, name, swell):
    variables = ", ".join(f"${each}: {argument.type}" for each, argument in declared.args.items())
    arguments = ", ".join(f"{each}: ${each}" for each in declared.args)
    selection = "{ __typename }" if hasattr(get_named_type(declared.type), "fields") else ""
    document = f"{rule.kind}({variables}) {{ {rule.field}({arguments}) {selection} }}"

    async def trial(bench, begin):
        known = bench.ids | bench.world.literals
        given = value_from_ast_untyped(parse_value(f"{{{rule.arguments or ''}}}"), known)
        given = {"input": given} if "input" in declared.args else given
        defaults = {
            each: _simplest(argument.type)
            for each, argument in declared.args.items()
            if str(argument.type).endswith("!")
        }
        given = defaults | given
        given[name] = swell(copy.deepcopy(given.get(name)))
        begin()
        answer = await ask(bench.world.clients[rule.rightful], document, given)
        assert "INTERNAL" not in json.dumps(answer.result.get("errors")), answer.text[:300]
        assert len(answer.text) < MOST_KEPT, f"It sent {len(answer.text):,} characters back."
        for table, size in await bench.db.runner.fetch(_LARGEST_ROW):
            assert size < MOST_KEPT, f"It stored {size:,} characters in {table}."
        return answer.outcome

    return trial
