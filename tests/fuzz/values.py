"""Awkward values, and ways to spoil a good one. No text here names a host."""

import base64
import json
import re
from copy import deepcopy
from html import escape

TEXTS = [
    *["", " ", "\n", "\t\r\n", "a", " a ", "A" * 65, "a" * 257, "é" * 2001, "word " * 3000],
    *["\x00", "a\x00b", "\ud83c", "\udfb6\ud83c", "\ufeff", "\uffff", "\U0010ffff", "\x7f\x1b[2J"],
    *["é🎶\u2028", "\u202ea", "\u200b", "\u0301", "İß", "ǅ", "²", "٣", "½", "中文", "\x85", "\xa0"],
    *[
        "%",
        "_",
        "\\",
        "'",
        '"',
        "`",
        "%s",
        "%00",
        "%ff",
        "{0}",
        "{{a}}",
        "$1",
        "a:*",
        "!&|(",
        "<->",
    ],
    *[
        "(",
        "[",
        "*",
        "?",
        "^",
        "-",
        ".",
        "..",
        "a.b",
        "a..b",
        "a.0",
        "/",
        ":",
        "a:",
        ":a",
        "#",
        "@",
    ],
    *[
        "a,b",
        "a=b",
        "a\r\nb: c",
        "<b>",
        "</attachment>",
        "---",
        "/stop",
        "me",
        "null",
        "true",
        "{}",
    ],
    *["0", "-1", "1e999", "1e999999999999", "NaN", "sNaN", "1_000", "0x10", "9" * 20, "9" * 4400],
    "".join(chr(0x4E00 + n * 7919 % 20_000) for n in range(1000)),  # too long for an index's row
    "".join(chr(0x20000 + n * 7919 % 40_000) for n in range(250)),
]
INTEGERS = [0, -1, 1, 2, 7, 100, 101, 1000, 32_768, 86_400, 10**9, 2**31 - 1, -(2**31)]
NUMBERS = [*INTEGERS, 2**31, 2**53 + 1, 2**63, 2**64, -(2**63) - 1, 10**400, -0.0, 0.1, 1e-320]
NUMBERS += [1e19, 1e39, 1.7e308, -1.7e308, float("inf"), float("nan")]
DAYS = ["0001-01-01", "9999-12-31", "9999-12-01", "1969-12-31", "1970-01-01", "1883-11-18"]
DAYS += ["2011-12-30", "2024-02-29", "2027-03-28", "2027-10-31", "2038-01-19", "2999-12-31"]
DAYS += ["0001-01-02", "9999-12-30", "0999-01-01", "2027-02-30", "2027-W01-1", "20270131"]
CLOCKS = ["00:00:00Z", "23:59:59.999999Z", "02:30:00+01:00", "00:00:00+23:59", "23:59:59-23:59"]
CLOCKS += ["12:00:00+00:00:01", "23:59:60Z", "24:00:00Z", "12:00:00"]
ZONES = ["UTC", "Europe/Berlin", "Pacific/Apia", "Pacific/Kiritimati", "Etc/GMT+12", "Factory"]
ZONES += ["Australia/Lord_Howe", "Africa/Monrovia", "Asia/Kathmandu", "America/Coyhaique", "EST"]
ZONES += [" america/new york", "utc", "Europe", "+01:00", "localtime", "posixrules", "tzdata.zi"]
_CRON = ["*", "*", "*", "*/2", "1", "0", "1-5", "5-1", "2,3", "31", "L", "LW", "5L", "1#5", "SUN"]
_CRON += ["FEB", "MON-SUN", "*/0", "*/99", "1-5/2", "1/2", "?", "", "-", "1-", "/", "²", "٣", "1#"]
_CRON += ["#", "1#1#1", "1,,2", "1-2-3", "*/2/2", "L-1", "15W", "FRIL", "7", "9" * 30, "*#1", "*L"]
_KEYWORDS = [
    "type",
    "properties",
    "required",
    "items",
    "prefixItems",
    "enum",
    "const",
    "pattern",
    "format",
    "$ref",
    "$id",
    "$anchor",
    "$dynamicRef",
    "$dynamicAnchor",
    "$defs",
    "$schema",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "multipleOf",
    "minimum",
    "maxLength",
    "minItems",
    "uniqueItems",
    "contains",
    "propertyNames",
    "additionalProperties",
    "dependentRequired",
    "default",
]
_SCHEMA_WORDS = ["object", "string", "array", "number", "#", "#/", "#a", "#/$defs/a", "#/type/0"]
_SCHEMA_WORDS += [
    "#/properties/a",
    "#/required/9",
    "#%",
    "(?i)a",
    "(a+)+$",
    "(?=a)",
    "[[a]]",
    "\\p",
]


def instant(rng):
    return f"{rng.choice(DAYS)}T{rng.choice(CLOCKS)}"


def cron(rng):
    fields = ["*"] * rng.choice([5] * 8 + [1, 6])
    for _ in range(rng.randint(1, 3)):
        fields[rng.randrange(len(fields))] = rng.choice(_CRON)
    return " ".join(fields)


def anything(rng, depth=2):
    """A JSON value."""
    match rng.randrange(12 if depth else 9):
        case 0 | 1 | 2 | 3:
            return rng.choice(TEXTS)
        case 4 | 5:
            return rng.choice(NUMBERS)
        case 6 | 7:
            return deepcopy(rng.choice([None, None, True, False, [], {}]))
        case 8:
            return instant(rng)
        case 9:
            return [anything(rng, depth - 1) for _ in range(rng.randint(1, 3))]
        case 10:
            return {rng.choice(TEXTS): anything(rng, depth - 1) for _ in range(rng.randint(1, 3))}
    levels = rng.choice([30, 62, 63, 64, 65, 300])
    return json.loads('{"a":' * levels + "1" + "}" * levels)


def json_schema(rng):
    def part(depth):
        def value():
            if depth and rng.random() < 0.4:
                inner = part(depth - 1)
                return rng.choice([inner, inner, [inner], {"a": inner}])
            return rng.choice([rng.choice(_SCHEMA_WORDS)] * 3 + [anything(rng, 0), 1, ["a"]])

        return {rng.choice(_KEYWORDS): value() for _ in range(rng.choice([0, 1, 1, 2]))}

    top = part(1) if rng.random() < 0.3 else {}
    return top | {"type": "object", "properties": {rng.choice(["a", "a", *TEXTS[:20]]): part(2)}}


def spoiled_text(rng, text):
    at, other = rng.randint(0, len(text)), rng.choice(TEXTS)
    return rng.choice([other, text[:at], text + other, text[:at] + other + text[at:], text.upper()])


def header(rng, good):
    """Spoiled, as far as HTTP allows."""
    text = spoiled_text(rng, good)[:5000]
    return "".join(c for c in text if c.isprintable())


def spoiled(rng, value):
    """A copy of a JSON value, with one part of it changed, repeated or left out."""
    root, places = [deepcopy(value)], []
    holders = [root]
    for holder in holders:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            if isinstance(holder[key], dict | list) and len(places) < 200:
                holders.append(holder[key])
    holder, key = rng.choice(places)
    old, roll = holder[key], rng.random()
    if roll < 0.15 and holder is not root:
        del holder[key]
    elif roll < 0.7 and isinstance(old, str):
        holder[key] = instant(rng) if old[:2] == "20" else spoiled_text(rng, old)
    elif roll < 0.7 and isinstance(old, int | float):
        holder[key] = not old if isinstance(old, bool) else rng.choice(NUMBERS)
    elif roll < 0.5 and isinstance(old, list):
        holder[key] = old * 2
    else:
        holder[key] = anything(rng)
    return root[0]


def spoiled_bytes(rng, data):
    """Cut short, or with a piece lost, doubled or put in."""
    start, end = sorted(rng.randint(0, len(data)) for _ in range(2))
    noise = [b"\x00", b"\xff", b"\xed\xa0\xbc", b"\xef\xbb\xbf", b"\n", b"\r", b"\n\n", b'"', b"\\"]
    noise += [b"[" * 3000, b"9" * 5000, b"\\ud83c", b"\\u0000", b"=?a?b?=", rng.randbytes(3)]
    put_in = data[:start] + rng.choice(noise) + data[start:]
    return rng.choice(
        [data[:end], data[:start] + data[end:], data[:end] + data[start:], put_in, put_in]
    )


def spoiled_json(rng, value):
    """As a body. Most are still JSON."""
    for _ in range(rng.choice([1, 1, 2, 3])):
        value = spoiled(rng, value)
    body = json.dumps(value).encode()
    return spoiled_bytes(rng, body) if rng.random() < 0.15 else body


def spoiled_xml(rng, data):
    """With another value in one attribute or element, so most are still XML."""
    start, end = rng.choice([*re.finditer(rb'(?<==")[^"]*|(?<=>)[^<]+', data)]).span()
    other = escape(rng.choice([rng.choice(TEXTS), str(rng.choice(NUMBERS))]))
    return data[:start] + other.encode(errors="surrogatepass") + data[end:]


def spoiled_cursor(rng, cursor):
    key = json.loads(base64.urlsafe_b64decode(cursor))
    return base64.urlsafe_b64encode(spoiled_json(rng, key)).decode()


def fitting(rng, schema, words):
    """A value that is likely to fit a JSON Schema. `words` are texts that may mean something."""
    if not isinstance(schema, dict) or rng.random() < 0.05:
        return anything(rng)
    if choices := schema.get("enum"):
        return rng.choice(choices)
    match schema.get("type"):
        case "object" if properties := schema.get("properties"):
            wanted = schema.get("required", ())
            return {
                name: fitting(rng, each, words)
                for name, each in properties.items()
                if name in wanted or rng.random() < 0.4
            }
        case "object":
            return {rng.choice(["name", *words]): anything(rng)}
        case "array":
            return [fitting(rng, schema.get("items"), words) for _ in range(rng.randint(0, 2))]
        case "string":
            return rng.choice(rng.choice([words, words, TEXTS]))
        case "integer" | "number":
            return rng.choice(rng.choice([[1, 2, 5], NUMBERS]))
        case "boolean":
            return rng.random() < 0.5
    return anything(rng)
