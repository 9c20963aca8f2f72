"""Every input of a root field, with each extreme of its type. Chance alone would miss some."""

from graphql import get_named_type, is_input_object_type, is_non_null_type

from tests.access.documents import ROOTS
from tests.fuzz import values

# The server may call these, so each is a stand-in's. Without `webUrl`, it would call the real one.
ADDRESSES = ("url", "webUrl", "apiUrl", "issuer", "jwksUrl")
_ENDS = ["0001-01-01", "0001-01-02", "1969-12-31", "9999-12-01", "9999-12-31"]
EXTREMES = {
    "String": ["", " ", "\x00\ud83c", "%\\'\"(", "²", "9" * 4400, *values.TEXTS[-2:]],
    "ID": ["", "\x00", values.TEXTS[-2]],
    "Int": [0, -1, 2**31 - 1, -(2**31)],
    "Float": [0, -1, 1e-320, 1e19, 1.7e308],
    "Date": _ENDS,
    "DateTime": [f"{day}T{clock}Z" for day in _ENDS for clock in ("00:00:00", "23:59:59.999999")],
    "JSON": ["", [], {}, False, 10**400, {"": None}, {"name": 1e308}, {"\x00": ["\ud83c"]}],
}


def inputs_of(kind, name):
    """The path to each value that a root field takes, and its type."""

    def below(fields, path):
        for key, field in fields.items():
            yield (*path, key), field.type
            if is_input_object_type(named := get_named_type(field.type)):
                yield from below(named.fields, (*path, key))

    return list(below(ROOTS[kind].fields[name].args, ()))


def edges_of(kind, name):
    for path, type_ in inputs_of(kind, name):
        if path[-1] not in ADDRESSES:
            named = get_named_type(type_)
            each = [*EXTREMES.get(named.name, getattr(named, "values", ()))]
            each += [] if is_non_null_type(type_) else [None]
            yield from ((path, value) for value in each)
