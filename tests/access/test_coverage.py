"""The table names all that the schema serves, and nothing else."""

import re

from graphql import (
    ListValueNode,
    ObjectValueNode,
    VariableNode,
    get_named_type,
    is_input_object_type,
    is_object_type,
    parse,
)

from tests.access.documents import ROOTS, SCHEMA, call_of, document
from tests.access.rules import EXCUSED, RULES

TABLE = "tests/access/*rules.txt"


def assert_same(served, stated):
    problems = [f"Add a line for {each} to {TABLE}." for each in sorted(served - stated)]
    problems += [
        f"Remove {each} from {TABLE}: it is not served." for each in sorted(stated - served)
    ]
    assert not problems, "\n".join(problems)


def test_every_root_field_has_a_rule():
    served = {f"[{kind}] {field}" for kind, root in ROOTS.items() for field in root.fields}
    assert_same(served, {f"[{rule.kind}] {rule.field}" for rule in RULES})


def test_every_node_type_has_a_rule():
    served = {f"[node] {each.name}" for each in SCHEMA.get_possible_types(SCHEMA.type_map["Node"])}
    assert_same(served, {f"[node] {rule.node_type}" for rule in RULES if rule.node_type})


def id_inputs(path, inputs):
    for name, each in inputs.items():
        type_ = get_named_type(each.type)
        if is_input_object_type(type_):
            yield from id_inputs(f"{path}.{name}", type_.fields)
        elif type_.name == "ID":
            yield f"{path}.{name}"


def given_a_thing(path, value):
    match value:
        case VariableNode():
            yield path
        case ListValueNode():
            for each in value.values:
                yield from given_a_thing(path, each)
        case ObjectValueNode():
            for each in value.fields:
                yield from given_a_thing(f"{path}.{each.name.value}", each.value)


def test_every_id_input_is_tried_or_excused():
    fields = [each for root in ROOTS.values() for each in root.fields.items()]
    served = {path for name, field in fields for path in id_inputs(name, field.args)}
    tried = set()
    for rule in RULES:
        if rule.field in ROOTS[rule.kind].fields:
            (call,) = parse(f"{{ {call_of(rule)} }}").definitions[0].selection_set.selections
            for each in call.arguments or ():
                tried.update(given_a_thing(f"{rule.field}.{each.name.value}", each.value))
    untried = sorted(served - tried - set(EXCUSED))
    assert not untried, f"Give {untried} a $thing in {TABLE}, or a reason in EXCUSED in rules.py."
    needless = sorted(set(EXCUSED) - (served - tried))
    assert not needless, f"Remove {needless} from EXCUSED in rules.py."


def test_the_generated_selections_reach_every_field():
    rules = [rule for rule in RULES if rule.field in ROOTS[rule.kind].fields]
    lines = {line for rule in rules for line in document(rule, {}).split("\n")[1:]}
    reached = set()
    for line in lines:
        _, _, _, type_name, *words = re.findall(r"\w+", line)
        reached.update(f"{type_name}.{word}" for word in words)
    served = {
        f"{name}.{field}"
        for name, each in SCHEMA.type_map.items()
        if is_object_type(each) and each not in ROOTS.values() and not name.startswith("__")
        for field in each.fields
    }
    unreached = sorted(served - reached)
    assert not unreached, f"No rule selects {unreached}. Add one, or raise DEPTH in documents.py."
