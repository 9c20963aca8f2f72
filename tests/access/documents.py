"""Writes a rule's operation, with a selection that is generated from the schema."""

import json
import re
from functools import cache

from graphql import (
    build_schema,
    get_named_type,
    is_abstract_type,
    is_leaf_type,
    is_required_argument,
)

import app

SCHEMA = build_schema(app.build_schema().as_str())
ROOTS = {
    "query": SCHEMA.query_type,
    "mutation": SCHEMA.mutation_type,
    "subscription": SCHEMA.subscription_type,
}
DEPTH = 3  # objects below the root field
WRAPPERS = ("nodes", "overview", "attribute")  # fields that add nothing to the depth
NESTED_PAGE = 10  # or the operation would cost more than the server allows
REQUIRED_ARGUMENTS = {"isFor": 'clientId: "tab"'}


def call_of(rule):
    """The root field with its arguments."""
    if "input" in ROOTS[rule.kind].fields[rule.field].args:
        return f"{rule.field}(input: {{{rule.arguments}}})"
    return f"{rule.field}({rule.arguments})" if rule.arguments else rule.field


def document(rule, literals, without=frozenset(), depth=DEPTH):
    """Ids are variables, and `literals` are written in. `without` names fields to leave out."""
    call = re.sub(
        r"\$(\w+)",
        lambda m: json.dumps(literals[m[1]]) if m[1] in literals else m[0],
        call_of(rule),
    )
    variables = ", ".join(f"${name}: ID!" for name in rule.names if name not in literals)
    returned = rule.node_type or get_named_type(ROOTS[rule.kind].fields[rule.field].type).name
    selection, fragments = _selection(returned, depth, without)
    head = f"{rule.kind}({variables})" if variables else rule.kind
    return "\n".join([f"{head} {{ {call} {selection} }}", *sorted(fragments)])


@cache
def _selection(type_name, depth, without):
    """The braces that follow a field of this type, and the fragments that they use."""
    type_ = SCHEMA.type_map[type_name]
    if is_leaf_type(type_):
        return "", frozenset()
    kinds = SCHEMA.get_possible_types(type_) if is_abstract_type(type_) else [type_]
    spreads, fragments = [], set()
    for kind in kinds:
        fields = ["__typename"]
        for name, field in kind.fields.items():
            inner = get_named_type(field.type)
            below = depth if name in WRAPPERS else depth - 1
            if name == "node":  # an edge repeats a row
                below = 1
            if name in without or (below < 1 and not is_leaf_type(inner)):
                continue
            selection, used = _selection(inner.name, below, without)
            fragments |= used
            clashes = len({str(k.fields[name].type) for k in kinds if name in k.fields}) > 1
            alias = f"{name}Of{kind.name}: " if clashes else ""
            fields.append(f"{alias}{name}{_arguments(name, field)} {selection}")
        fragment = f"{type_name}_{kind.name}_{depth}"
        spreads.append(f"...{fragment}")
        fragments.add(f"fragment {fragment} on {kind.name} {{ {' '.join(fields)} }}")
    return f"{{ {' '.join(spreads)} }}", frozenset(fragments)


def _arguments(name, field):
    given = [f"{size}: {NESTED_PAGE}" for size in ("first", "last") if size in field.args][:1]
    if any(map(is_required_argument, field.args.values())):
        assert name in REQUIRED_ARGUMENTS, f"Add `{name}` to REQUIRED_ARGUMENTS in documents.py."
        given.append(REQUIRED_ARGUMENTS[name])
    return f"({', '.join(given)})" if given else ""
