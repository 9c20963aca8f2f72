"""Asks a server for every field of everything that it stores."""

import re
from datetime import UTC, datetime, timedelta

from graphql import get_named_type, is_abstract_type, is_leaf_type, is_required_argument

DEPTH = 5
# What they list comes from the code, or depends on the day on which they are asked.
NOT_STORED = [
    "models",
    "templates",
    "toolCatalog",
    "triggerKinds",
    "acceptedFileTypes",
    "roles",
    "mcpCatalog",
    "activity",
    "dailyActivity",
    "allowances",
]


def _selection(schema, type_, depth=DEPTH):
    """A node within another is given by its id, since it gets a question of its own."""
    if is_leaf_type(type_):
        return ""
    kinds = schema.get_possible_types(type_) if is_abstract_type(type_) else [type_]
    spreads = []
    for kind in kinds:
        fields = ["__typename"]
        is_node = schema.type_map["Node"] in kind.interfaces
        for name, field in kind.fields.items():
            inner = get_named_type(field.type)
            if (is_node and depth < DEPTH and name != "id") or name == "edges":
                continue
            if _takes_nothing(field) and (depth > 1 or is_leaf_type(inner)):
                alias = f"{name}Of{kind.name}: " * (len(kinds) > 1 and name != "id")
                fields.append(f"{alias}{name} {_selection(schema, inner, depth - 1)}")
        spreads.append(f"... on {kind.name} {{ {' '.join(fields)} }}")
    return f"{{ {' '.join(spreads)} }}"


def _takes_nothing(field):
    return not any(map(is_required_argument, field.args.values()))


def _root_questions(schema):
    day = timedelta(days=1)
    since, until = datetime.now(UTC) - day, datetime.now(UTC) + day
    period = f'(filter: {{since: "{since.isoformat()}", until: "{until.isoformat()}"}}'
    arguments = {
        "activitySeries": f"{period}, groupBy: DEFINITION)",
        "failureGroups": f"{period})",
        "usageReport": f'(since: "{since.date()}", until: "{until.date()}")',
        "searchMessages": '(query: "private")',
        "variables": "(scope: WORKSPACE)",
    }
    for name, field in schema.query_type.fields.items():
        if name in arguments or (_takes_nothing(field) and name not in NOT_STORED):
            selection = _selection(schema, get_named_type(field.type))
            yield f"{{ {name}{arguments.get(name, '')} {selection} }}"


async def ask_everything(schema, callers, dump):
    """Each answer is that of the first caller who gets one."""
    answers = []

    async def ask(query, **variables):
        for caller in callers:
            result = await caller.raw(query, **variables)
            if "errors" not in result and any(result["data"].values()):
                return {"key": caller.key, "query": query, "variables": variables} | result
        return None

    for query in _root_questions(schema):
        if answer := await ask(query):
            answers.append(answer)
        else:
            print(f"Nobody got an answer to {query.split()[1]}")
    for node_id in sorted(set(re.findall(r"\b[a-z]+_[0-9a-f]{26}\b", dump))):
        if found := await ask("query($id: ID!) { node(id: $id) { __typename } }", id=node_id):
            kind = schema.type_map[found["data"]["node"]["__typename"]]
            query = f"query($id: ID!) {{ node(id: $id) {_selection(schema, kind)} }}"
            answers.append(await ask(query, id=node_id))
            assert answers[-1], await callers[0].raw(query, id=node_id)
    return answers
