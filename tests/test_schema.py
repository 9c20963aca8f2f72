from pathlib import Path

from graphql import build_client_schema, build_schema, get_introspection_query, print_schema

COMMITTED = (Path(__file__).parents[1] / "schema.graphql").read_text()


def described_things(schema):
    for name, kind in schema.type_map.items():
        if name.startswith("__"):
            continue
        yield name, kind
        for field_name, field in getattr(kind, "fields", {}).items():
            yield f"{name}.{field_name}", field
            for argument_name, argument in getattr(field, "args", {}).items():
                yield f"{name}.{field_name}({argument_name})", argument


def definitions(schema):
    """In one order, since introspection and the exported file each have their own."""
    return sorted(print_schema(schema).split("\n\n"))


async def test_the_committed_schema_is_the_served_one(owner):
    served = build_client_schema((await owner.raw(get_introspection_query()))["data"])
    assert definitions(served) == definitions(build_schema(COMMITTED)), "run `make schema`"


def test_every_type_field_and_argument_is_described():
    things = dict(described_things(build_schema(COMMITTED)))
    assert "Query.sessions(first)" in things
    assert [name for name, thing in things.items() if not (thing.description or "").strip()] == []
