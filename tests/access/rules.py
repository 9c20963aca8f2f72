"""Reads the table in rules.txt and the other FILES."""

import re
from dataclasses import dataclass
from pathlib import Path

STRANGERS = ("member", "guest", "outside", "key", "owner", "nobody")
MANAGERS = ("key", "owner")
READERS = ("member", *MANAGERS)
FILES = ("rules.txt", "tool_rules.txt", "integration_rules.txt")
OK, EMPTY = "ok", "empty"
OUTCOMES = {
    "ok": OK,
    "empty": EMPTY,
    "forbid": "FORBIDDEN",
    "missing": "NOT_FOUND",
    "person": "PERSON_REQUIRED",
    "unauth": "UNAUTHENTICATED",
    "invalid": "VALIDATION_FAILED",
}
# Inputs of type ID that no rule needs to try, each with the reason.
EXCUSED = {"applySetup.input.templateId": "Templates are built in, and belong to no one."}


@dataclass
class Rule:
    place: str  # its file and line
    kind: str  # query, mutation or subscription
    field: str
    arguments: str | None
    expected: dict[str, str]
    node_type: str | None = None
    rightful: str = "holder"
    bad_input: bool = False
    shows: tuple[str, ...] = ()

    @property
    def names(self):
        return list(dict.fromkeys(re.findall(r"\$(\w+)", self.arguments or "")))

    def __str__(self):
        return f"{self.place} {self.field}({self.arguments or ''})"


def _rule(place, section, line):
    line, *options = line.split(" | ")
    *outcomes, operation = line.split(maxsplit=len(STRANGERS))
    assert set(outcomes) <= set(OUTCOMES), f"{place} needs an outcome in each column"
    expected = {who: OUTCOMES[word] for who, word in zip(STRANGERS, outcomes, strict=True)}
    if section == "node":
        node_type, thing = operation.split()
        rule = Rule(place, "query", "node", f"id: {thing}", expected, node_type)
    else:
        field, arguments = re.fullmatch(r"(\w+)(?:\((.*)\))?", operation).groups()
        rule = Rule(place, section, field, arguments, expected)
    for option in options:
        match option.split():
            case ["by", name]:
                rule.rightful = name
            case ["bad", "input"]:
                rule.bad_input = True
            case ["shows", *names]:
                rule.shows = tuple(names)
            case _:
                raise AssertionError(f"{place} has an unknown option: {option}")
    return rule


def _read(name):
    section = None
    for number, line in enumerate(Path(__file__).with_name(name).read_text().split("\n"), 1):
        if line.startswith("["):
            section = line.strip("[]")
        elif line and not line.startswith("#"):
            yield _rule(f"{name}:{number}", section, line)


RULES = [rule for name in FILES for rule in _read(name)]
_SEEN = {
    (who, rule.names[0])
    for rule in RULES
    for who in STRANGERS
    if rule.node_type and rule.expected[who] == OK
}


def is_hidden(name, who):
    return (who, name) not in _SEEN
