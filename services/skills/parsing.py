"""Reads the text of a SKILL.md as people save it. It imports YAML, so import it at first use."""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from infra.text import storable
from services.errors import Code, Refusal, too_large

MAX_CHARACTERS = 100_000
MAX_HEADER_CHARACTERS = 10_000
MAX_DEPTH = 8
LENGTHS = {"name": 64, "description": 1024, "compatibility": 500, "license": 1024}
_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_PROSE = re.compile(r"^(description|compatibility|license) *:(.*(?:\n+[ \t]+.*)*)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class SkillFile:
    front_matter: dict[str, Any]  # every scalar is text, so that 1.10 stays 1.10
    header: str
    instructions: str


def parse_skill(text: str) -> SkillFile:
    text = re.sub(r"\r\n?", "\n", storable(text).lstrip("\ufeff"))
    if len(text) > MAX_CHARACTERS:
        raise too_large("text", f"{MAX_CHARACTERS:,} characters")
    lines = text.split("\n")
    start = next((n for n, line in enumerate(lines) if line.strip()), 0)
    if lines[start].strip() != "---":
        raise _fault(start, "it must begin with a line of `---`, then `name` and `description`")
    end = next((n for n in range(start + 1, len(lines)) if lines[n].rstrip() == "---"), None)
    if end is None:
        raise _fault(start, "the front matter that begins here needs a closing line of `---`")
    header = "\n".join(line.rstrip() for line in lines[start + 1 : end])
    if len(header) > MAX_HEADER_CHARACTERS:
        raise _fault(start, f"the front matter can hold {MAX_HEADER_CHARACTERS:,} characters")
    fields = _read_header(_PROSE.sub(_quoted, header), start + 1)
    instructions = "\n".join(lines[end + 1 :]).rstrip()
    if not instructions:
        raise _fault(end, "the instructions must follow this line")
    written = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=MAX_CHARACTERS)
    return SkillFile(fields, written, re.sub(r"\A\s*\n", "", instructions))


def _quoted(found: re.Match[str]) -> str:
    """Unquoted prose is taken as it stands. YAML would refuse its `: `, and cut it at ` #`."""
    value = " ".join(found[2].split())
    if value.startswith(("'", '"', "|", ">")):
        return found[0]
    return f"{found[1]}: {json.dumps(value, ensure_ascii=False)}" + "\n" * found[0].count("\n")


def _read_header(header: str, offset: int) -> dict[str, Any]:
    try:
        _check_bounds(header, offset)
        root = yaml.compose(header, yaml.BaseLoader)
    except yaml.reader.ReaderError as error:
        line = offset + header.count("\n", 0, error.position)
        raise _fault(line, "it holds a control character") from None
    except yaml.MarkedYAMLError as error:
        # What is left open is noticed only further on.
        is_open = str(error.context).startswith("while scanning")
        mark = (error.context_mark if is_open else None) or error.problem_mark
        line = offset + (mark.line if mark else 0)
        raise _fault(line, f"it is not valid YAML ({error.problem})") from None
    except (ValueError, OverflowError):
        raise _fault(offset, "the front matter has an escape that is no character") from None
    if not isinstance(root, yaml.MappingNode):
        raise _fault(offset, "the front matter must be lines of `key: value`")
    fields: dict[str, Any] = _value(root, offset)
    for key, _ in root.value:
        if problem := _problem(key.value, fields.get(key.value, "")):
            raise _fault(offset + key.start_mark.line, f"`{key.value}` {problem}")
    for needed in ("name", "description"):
        if not fields.get(needed):
            raise _fault(offset - 1, f"the front matter that begins here needs a `{needed}`")
    return fields


def _check_bounds(header: str, offset: int) -> None:
    """Before anything is built, since aliases can multiply and nesting can exhaust the stack."""
    depth = 0
    for event in yaml.parse(header, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        line = offset + (event.start_mark.line if event.start_mark else 0)
        if isinstance(event, yaml.AliasEvent):
            raise _fault(line, "YAML aliases are not read. Write the value out, or quote the `*`")
        if depth > MAX_DEPTH:
            raise _fault(line, f"the front matter can nest {MAX_DEPTH} deep")


def _value(node: yaml.Node, offset: int) -> Any:
    if isinstance(node, yaml.ScalarNode):
        # JSON writers escape an emoji as two halves.
        return storable(
            node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        ).strip()
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, offset) for item in node.value]
    found: dict[str, Any] = {}
    for key, item in node.value:
        line, name = offset + key.start_mark.line, _value(key, offset)
        if not isinstance(name, str):
            raise _fault(line, "a key must be text")
        if name in found:
            raise _fault(line, f"`{name[:64]}` is given twice")
        found[name] = _value(item, offset)
    return found


def _problem(key: str, value: Any) -> str | None:
    if value == "":
        return None
    if key in LENGTHS and not isinstance(value, str):
        return "must be text"
    if key in LENGTHS and len(value) > LENGTHS[key]:
        return f"can hold {LENGTHS[key]:,} characters, and has {len(value):,}"
    if key == "name" and not _NAME.fullmatch(value):
        return "must be lower-case letters and digits with single hyphens between, like `my-skill`"
    if key == "metadata" and not isinstance(value, dict):
        return "must be indented lines of `key: value`"
    return None


def _fault(index: int, cause: str) -> Refusal:
    message = f"Line {index + 1} of the SKILL.md: {cause}."
    return Refusal(Code.VALIDATION_FAILED, message, field="text", line=index + 1)
