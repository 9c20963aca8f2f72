"""Generates operations from the schema: a line of the access rules with edits, and a selection."""

import json
import math
import re
from collections import defaultdict
from copy import deepcopy
from datetime import timedelta

from graphql import (
    get_named_type,
    get_nullable_type,
    is_abstract_type,
    is_enum_type,
    is_input_object_type,
    is_leaf_type,
    is_list_type,
    is_non_null_type,
    parse,
    value_from_ast_untyped,
)

from models.base import new_id, now
from tests.access.documents import ROOTS, SCHEMA, call_of
from tests.access.rules import RULES
from tests.fuzz import values
from tests.fuzz.edges import ADDRESSES
from tests.fuzz.hints import HINTS, MAKERS

FIELDS = [(kind, name) for kind, root in ROOTS.items() for name in root.fields]
_ID = re.compile(r'"([a-z]+_[0-9a-f]{26})"')
_CURSOR = re.compile(r'"(?:c|endC|startC)ursor\w*":"([\w=-]+)"')
_UNIQUE = {"name", "key", "clientMessageId"}  # which get a number, or most would be taken


class Generator:
    def __init__(self, rng, world):
        self.rng, self._world = rng, world
        self.ids, self._cursors = defaultdict(list), defaultdict(list)
        self._known = defaultdict(list, deepcopy(HINTS))  # values, by the name of their input
        self._starts = defaultdict(list)  # a caller and arguments that work, by root field
        self.learn("", json.dumps(world.ids))
        for rule in RULES:
            (call,) = parse(f"{{ {call_of(rule)} }}").definitions[0].selection_set.selections
            named = world.ids | world.literals
            given = {a.name.value: _plain(a.value, named) for a in call.arguments or ()}
            self._starts[rule.field].append((rule.rightful, given, rule.node_type))
            self._note(given)

    def learn(self, field, answer):
        """Later operations use the ids and cursors that earlier ones were given."""
        for id in _ID.findall(answer):
            if id not in (same := self.ids[id.partition("_")[0]]):
                same.append(id)
        if cursors := _CURSOR.findall(answer):
            self._cursors[field] += cursors[-3:]

    def start_from(self, field, who="holder", **input):
        self._starts[field].append((who, {"input": input}, None))

    def hint(self, name, *more):
        self._known[name] += more

    def operation(self, kind, name, edge=None):
        """Who sends it, the document, and its variables. An `edge` is then its only edit."""
        rng, field, self._field = self.rng, ROOTS[kind].fields[name], name
        who, given, returns = deepcopy(rng.choice(self._starts[name] or [("holder", {}, None)]))
        if not edge and rng.random() < 0.2:
            who = rng.choice(list(self._world.clients))
        given = self._required(field.args) | given
        for key in _UNIQUE & given.get("input", {}).keys():
            given["input"][key] += str(rng.randrange(1000)) if rng.random() < 0.9 else ""
        if edge:
            self._put(field.args, given, *edge)
        for _ in range(0 if edge else rng.choice([0, 1, 1, 1, 2, 2, 3, 5])):
            self._edit(field.args, given)
        selection = self._selection(
            SCHEMA.type_map[returns] if returns else get_named_type(field.type), rng.randint(1, 4)
        )
        selection = f"{{ ... on {returns} {selection} }}" if returns else selection
        if rng.random() < 0.25:
            return who, f"{kind} {{ {name}{_written(field.args, given)} {selection} }}", {}
        declared = _bracketed([f"${key}: {field.args[key].type}" for key in given])
        passed = _bracketed([f"{key}: ${key}" for key in given])
        return who, f"{kind}{declared} {{ {name}{passed} {selection} }}", given

    def _note(self, value, name=None):
        if isinstance(value, dict):
            for key, item in value.items():
                self._note(item, key)
        elif isinstance(value, list):
            for item in value:
                self._note(item, name)
        elif isinstance(value, str) and not value.isupper() and value not in self._known[name]:
            self._known[name].append(value)

    def _required(self, fields):
        return {
            name: self._value(name, each.type, awkward=False)
            for name, each in fields.items()
            if is_non_null_type(each.type)
        }

    def _put(self, fields, given, path, value):
        name, *rest = path
        kind = fields[name].type
        if rest:
            old, inner = given.get(name), get_named_type(kind).fields
            old = old[0] if isinstance(old, list) and old else old
            self._put(inner, old := old or self._required(inner), rest, value)
            value = old
        is_listed = is_list_type(get_nullable_type(kind)) and value is not None
        given[name] = [value] if is_listed else value

    def _edit(self, fields, given):
        if not fields:
            return
        rng = self.rng
        name = rng.choice(list(given if given and rng.random() < 0.3 else fields))
        kind, old, roll = fields[name].type, given.get(name), rng.random()
        if old and get_named_type(kind).name == "ID" and rng.random() < 0.6:
            return  # or few would get past the first lookup
        inner = rng.choice(old) if isinstance(old, list) and old else old
        is_object = is_input_object_type(named := get_named_type(kind)) and isinstance(inner, dict)
        if is_object and (name == "input" or roll < 0.8):
            self._edit(named.fields, inner)
        elif name == "webUrl" or roll > 0.12 or is_non_null_type(kind):
            given[name] = self._value(name, kind, rng.random() < 0.5, old)
        elif roll > 0.03:
            given[name] = None
        else:
            given.pop(name, None)

    def _value(self, name, kind, awkward, old=None):
        rng, kind = self.rng, get_nullable_type(kind)
        if is_list_type(kind):
            items = [self._value(name, kind.of_type, awkward) for _ in range(rng.randint(1, 2))]
            return items * rng.choice([0, 1, 1, 1, 2, 51] if awkward else [1])
        if is_input_object_type(kind):
            made = self._required(kind.fields)
            for _ in range(rng.randint(awkward, 2)):
                self._edit(kind.fields, made)
            return made
        if is_enum_type(kind):
            return rng.choice(list(kind.values))
        near = now() + timedelta(hours=rng.randint(-200, 30))
        match kind.name:
            case "Boolean":
                return rng.random() < 0.5
            case "Int":
                return rng.choice(values.INTEGERS if awkward else [1, 1, 2, 5, 30, 60, 3600])
            case "Float" | "Long":
                return rng.choice(values.NUMBERS if awkward else [0.5, 10**9])
            case "Date":
                return rng.choice(values.DAYS) if awkward else str(near.date())
            case "DateTime":
                return values.instant(rng) if awkward else near.isoformat()
            case "ID":
                return self._id(name, awkward)
            case "JSON":
                good = self._usual(name, {"a": 1})
                return values.spoiled(rng, good) if awkward else good
        return self._text(name, awkward, old)

    def _usual(self, name, otherwise):
        if name in MAKERS:
            return MAKERS[name](self.rng)
        return deepcopy(self.rng.choice(self._known[name] or [otherwise]))

    def _id(self, name, awkward):
        rng, usual = self.rng, self._usual(name, "")
        prefix = usual.partition("_")[0]
        if not awkward:
            return rng.choice(self.ids.get(prefix) or [usual])
        other_kind = rng.choice(rng.choice(list(self.ids.values())))
        return rng.choice([other_kind, other_kind, new_id(prefix), values.spoiled_text(rng, usual)])

    def _text(self, name, awkward, old):
        rng = self.rng
        if name in ADDRESSES:
            ours = old if isinstance(old, str) else self._world.literals["url"]
            return ours + rng.choice("/?#") + rng.choice(values.TEXTS) if awkward else ours
        if name in ("after", "before"):
            return self._cursor(awkward)
        if name == "text" and "Skill" in self._field:
            name = "skill"
        good = self._usual(name, "Plain")
        if name in ("name", "externalId", "clientMessageId") and rng.random() < 0.7:
            good = f"n{rng.randrange(1000)}"
        good = good if isinstance(good, str) else "Plain"
        return values.spoiled_text(rng, good) if awkward else good

    def _cursor(self, awkward):
        rng, own = self.rng, self._cursors.get(self._field)
        if not self._cursors:
            return rng.choice(values.TEXTS)
        cursor = rng.choice(
            own if own and rng.random() < 0.7 else rng.choice([*self._cursors.values()])
        )
        return values.spoiled_cursor(rng, cursor) if awkward else cursor

    def _selection(self, kind, depth):
        rng = self.rng
        if is_leaf_type(kind):
            return ""
        if is_abstract_type(kind):
            parts = [
                f"... on {each.name} {self._selection(each, min(depth, 2))}"
                for each in SCHEMA.get_possible_types(kind)
                if rng.random() < 0.5
            ]
            return f"{{ __typename {' '.join(parts)} }}"
        names = rng.sample(list(kind.fields), min(len(kind.fields), rng.randint(2, 6)))
        parts = ["__typename", *(["id"] if "id" in kind.fields else [])]
        for name in names:
            field, given = kind.fields[name], {}
            inner = get_named_type(field.type)
            below = depth - (name not in ("nodes", "edges", "pageInfo"))
            if below < 0 or (below == 0 and not is_leaf_type(inner)):
                continue
            if field.args:
                given = {size: 2 for size in ("first", "last") if size in field.args}
                given = dict(list(given.items())[:1]) | self._required(field.args)
                if rng.random() < 0.25:
                    self._edit(field.args, given)
            call = f"{name}{_written(field.args, given)}"
            condition = rng.choice([""] * 18 + ["@skip(if: true)", "@include(if: true)"])
            selection = self._selection(inner, max(below, 1))
            parts.append(f"{name}{rng.randrange(10**6)}: {call} {condition} {selection}")
        return f"{{ {' '.join(parts)} }}"


def _plain(node, named):
    if node.kind == "variable":
        return named[node.name.value]
    if node.kind == "object_value":
        return {each.name.value: _plain(each.value, named) for each in node.fields}
    if node.kind == "list_value":
        return [_plain(each, named) for each in node.values]
    return value_from_ast_untyped(node)


def _bracketed(parts):
    return f"({', '.join(parts)})" if parts else ""


def _written(arguments, given):
    return _bracketed([f"{key}: {_literal(arguments[key].type, v)}" for key, v in given.items()])


def _literal(kind, value):
    kind = get_named_type(kind)
    if isinstance(value, list):
        return f"[{', '.join(_literal(kind, each) for each in value)}]"
    if isinstance(value, dict):
        inner = kind.fields if is_input_object_type(kind) else {}
        pairs = (
            f"{key if key.isascii() and key.isidentifier() else 'a'}: "
            f"{_literal(inner[key].type if inner else kind, item)}"
            for key, item in value.items()
        )
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, float) and not math.isfinite(value):
        return "1e999"
    return value if is_enum_type(kind) and value else json.dumps(value, ensure_ascii=False)
