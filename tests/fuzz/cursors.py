"""Every list in the schema that takes a cursor, as an operation that reaches it."""

from graphql import get_named_type, is_required_argument

from tests.access.documents import ROOTS, SCHEMA
from tests.access.rules import RULES

_PAGE = "{ pageInfo { endCursor } }"
_SIZES = {"after": "first", "before": "last"}


def _paged(name, field, arguments=None):
    if "pageInfo" in getattr(get_named_type(field.type), "fields", ()):
        for side in sorted(_SIZES.keys() & field.args.keys()):
            yield f"{name}({_SIZES[side]}: 1, {side}: $cursor, {arguments or ''}) {_PAGE}"


def lists(world):
    """The name of each, who may read it, and the document, whose variable is `cursor`."""
    for rule in RULES:
        selections = []
        if rule.node_type:
            for name, field in SCHEMA.type_map[rule.node_type].fields.items():
                if not any(map(is_required_argument, field.args.values())):
                    around = f"node({rule.arguments}) {{ ... on {rule.node_type} {{ %s }} }}"
                    selections += [(name, around % each) for each in _paged(name, field)]
        elif rule.kind == "query" and "first" not in (rule.arguments or "").split(":"):
            field = ROOTS["query"].fields[rule.field]
            selections = [("", each) for each in _paged(rule.field, field, rule.arguments)]
        elif rule.kind == "query":
            selections = [("", f"{rule.field}({rule.arguments}, after: $cursor) {_PAGE}")]
        for name, selection in selections:
            for thing in sorted(rule.names, key=len, reverse=True):
                selection = selection.replace(
                    f"${thing}", f'"{(world.ids | world.literals)[thing]}"'
                )
            document = f"query($cursor: String) {{ {selection} }}"
            yield f"{rule.node_type or rule.field} {name}", rule.rightful, document
    order = f"sessions(orderBy: LAST_ACTIVITY, first: 1, after: $cursor) {_PAGE}"
    yield "sessions by activity", "holder", f"query($cursor: String) {{ {order} }}"
