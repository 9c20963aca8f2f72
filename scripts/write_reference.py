"""Writes docs/reference from schema.graphql and the classes of settings. See `make reference`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import graphql as gql

from cli.options import OPTION_VARIABLES
from infra.model_settings import ModelSettings
from infra.settings import Settings, variables

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "docs" / "reference"
NOTICE = "<!-- Written by `make reference`. Change the code's descriptions, not this page. -->"

_TYPE_PAGES = {
    "objects": (gql.GraphQLObjectType, gql.GraphQLInterfaceType, gql.GraphQLUnionType),
    "inputs": (gql.GraphQLInputObjectType,),
    "values": (gql.GraphQLEnumType, gql.GraphQLScalarType),
}
_KINDS = {
    "string": "Text",
    "integer": "Whole number",
    "number": "Number",
    "boolean": "`true` or `false`",
    "array": "Comma-separated list",
    "object": "Comma-separated `name=value` pairs",
    "password": "Secret text",
    "file-path": "A file that exists",
    "directory-path": "A folder that exists",
}
_BOUNDS = {"minimum": "at least", "exclusiveMinimum": "over", "maximum": "at most"}


def _table(heading: list[str], rows: Iterable[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(' '.join(cell.split()).replace('|', '&#124;') for cell in cells)} |"

    return "\n".join(map(line, [heading, ["---"] * len(heading), *rows]))


def _page(title: str, blocks: Iterable[str]) -> str:
    return "\n\n".join([f"# {title}", NOTICE, *filter(None, blocks)]) + "\n"


def _link(kind: Any) -> str:
    named = gql.get_named_type(kind)
    if gql.is_specified_scalar_type(named):
        return f"`{kind}`"
    page = next(page for page, classes in _TYPE_PAGES.items() if isinstance(named, classes))
    return f"[`{kind}`]({page}.md#{named.name.lower()})"


def _meaning(thing: Any) -> str:
    """The description, with any default and deprecation. Markdown would drop a bare `<name>`."""
    text = re.sub(r"`[^`]*`|<", lambda m: "&lt;" if m[0] == "<" else m[0], thing.description or "")
    default = getattr(thing.ast_node, "default_value", None)
    if default and not isinstance(default, gql.NullValueNode):
        text += f" Default: `{gql.print_ast(default)}`."
    if reason := getattr(thing, "deprecation_reason", None):
        text += f" **Deprecated:** {reason}"
    return text


def _field_rows(fields: Mapping[str, Any]) -> Iterator[list[str]]:
    for name, field in fields.items():
        yield [f"`{name}`", _link(field.type), _meaning(field)]
        for inner, argument in getattr(field, "args", {}).items():
            yield [f"`{name}({inner}:)`", _link(argument.type), _meaning(argument)]


def _operations(root: Any) -> Iterator[str]:
    for name, field in sorted(root.fields.items()):
        yield from (f"## {name}", _meaning(field), f"Returns {_link(field.type)}.")
        if field.args:
            yield _table(["Argument", "Type", "Meaning"], _field_rows(field.args))


def _type(schema: gql.GraphQLSchema, kind: Any) -> Iterator[str]:
    yield from (f"## {kind.name}", _meaning(kind))
    if interfaces := getattr(kind, "interfaces", ()):
        yield f"Implements {', '.join(map(_link, interfaces))}."
    if gql.is_abstract_type(kind):
        yield f"One of {', '.join(sorted(map(_link, schema.get_possible_types(kind))))}."
    if fields := getattr(kind, "fields", None):
        yield _table(["Field", "Type", "Meaning"], _field_rows(fields))
    if values := getattr(kind, "values", None):
        yield _table(["Value", "Meaning"], ([f"`{n}`", _meaning(v)] for n, v in values.items()))


def schema_pages(text: str) -> dict[str, str]:
    schema = gql.build_schema(text)
    roots = {
        "queries": schema.query_type,
        "mutations": schema.mutation_type,
        "subscriptions": schema.subscription_type,
    }
    written = {name: _page(name.title(), _operations(root)) for name, root in roots.items() if root}
    ours = [
        kind
        for name, kind in sorted(schema.type_map.items())
        if not name.startswith("__")
        and kind not in roots.values()
        and not gql.is_specified_scalar_type(kind)
    ]
    for name, classes in _TYPE_PAGES.items():
        kinds = [kind for kind in ours if isinstance(kind, classes)]
        written[name] = _page(name.title(), (each for k in kinds for each in _type(schema, k)))
    return written


def settings() -> dict[str, dict[str, Any]]:
    """The JSON Schema of each variable."""
    found: dict[str, dict[str, Any]] = {name: {"type": "string"} for name in OPTION_VARIABLES}
    for kind in (Settings, ModelSettings):
        shapes = kind.model_json_schema()["properties"].values()
        for name, shape in zip(variables(kind), shapes, strict=True):
            found[name] = shape | shape.get("anyOf", [{}])[0]
    return found


def default_of(shape: Mapping[str, Any]) -> str:
    default = shape.get("default")
    if isinstance(default, bool):
        return str(default).lower()
    return "" if default in (None, "", [], {}) else str(default)


def _setting_rows() -> Iterator[list[str]]:
    guides = {
        page.name: "".join(re.findall(r"^\|.*", page.read_text(), re.MULTILINE))
        for page in sorted(FOLDER.parent.glob("*.md"))
        if "| Variable |" in page.read_text()
    }
    for name, shape in sorted(settings().items()):
        choices = " or ".join(f"`{choice}`" for choice in shape.get("enum", ()))
        kind = choices or _KINDS.get(shape.get("format", "")) or _KINDS[shape["type"]]
        bounds = [f"{words} {shape[key]}" for key, words in _BOUNDS.items() if key in shape]
        default = default_of(shape)
        links = [f"[{page}](../{page})" for page, rows in guides.items() if f"`{name}`" in rows]
        yield [
            f"`{name}`",
            ", ".join([kind, *bounds]),
            default and f"`{default}`",
            ", ".join(links),
        ]


def pages() -> dict[Path, str]:
    written = schema_pages((ROOT / "schema.graphql").read_text())
    about = "Each variable's page says what it means, and what happens if it is unset."
    table = _table(["Variable", "Takes", "Default", "Explained in"], _setting_rows())
    written["settings"] = _page("Settings", [about, table])
    return {FOLDER / f"{name}.md": text for name, text in written.items()}


if __name__ == "__main__":
    for path, content in pages().items():
        path.write_text(content)
