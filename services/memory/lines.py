"""The text of a page: signing its lines, and making room for one more."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated

import msgspec

from infra.text import storable

MAX_PAGE_CHARACTERS = 4000
MAX_OUTDATED = 3  # lines that one proposal can supersede
LEAST_KEPT = 1000  # characters, of a full page
_SIGNATURE = re.compile(r" \[[^\[\]]{1,100}, \d{4}-\d\d-\d\d\]$")


@dataclass(frozen=True, slots=True)
class Replacement:
    old: Sequence[str]  # by their text, since the page may be edited while the model reads it
    new: str | None


class _Change(msgspec.Struct):
    lines: Annotated[list[int], msgspec.Meta(min_length=1)]
    text: str | None = None


class _Answer(msgspec.Struct):
    replace: list[_Change]


def lines_of(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines()]


def unsigned(line: str) -> str:
    return _SIGNATURE.sub("", line)


def signed(line: str, signer: str, day: date) -> str:
    name = " ".join(re.sub(r"[\[\]]", "", signer).split())[:100]
    return f"{unsigned(line)} [{name or '?'}, {day}]"


def one_line(text: str) -> str:
    return " ".join(storable(text).split())


def edited(before: str, text: str, signer: str, day: date) -> str:
    """Lines that are new or changed are signed, in place of any signature that they came with."""
    old = lines_of(before)
    known = {"": ""} | {unsigned(line): line for line in old} | {line: line for line in old}
    lines = lines_of(storable(text).lstrip("\ufeff"))
    kept = [known[line] if line in known else signed(line, signer, day) for line in lines]
    return "\n".join(kept).strip("\n")


def excess(page: str, line: str) -> int:
    """How many characters must go before the line fits."""
    return max(0, len(page) + bool(page) + len(line) - MAX_PAGE_CHARACTERS)


def read_answer(answer: str, page: str, line: str, day: date) -> list[Replacement]:
    """What the utility model would replace. Nothing, if its answer is muddled or takes too much."""
    try:
        found = answer[answer.find("{") : answer.rfind("}") + 1]
        changes = msgspec.json.decode(storable(found), type=_Answer).replace
    except (msgspec.DecodeError, RecursionError):
        return []
    lines, numbers = lines_of(page), [number for change in changes for number in change.lines]
    if len(set(numbers)) < len(numbers) or not all(1 <= n <= len(lines) for n in numbers):
        return []
    is_full = excess(page, line) > 0
    if not is_full and len(numbers) > MAX_OUTDATED:
        return []
    wanted = []
    for change in changes:
        text = one_line(change.text or "")
        if is_full or not text:  # while there is room, people's lines are not reworded
            old = [lines[number - 1] for number in change.lines]
            wanted.append(Replacement(old, signed(text, "Condensed", day) if text else None))
    return [] if is_full and len(replaced(page, wanted)) < LEAST_KEPT else wanted


def replaced(page: str, replacements: Sequence[Replacement]) -> str:
    """One whose lines are no longer all there is left out."""
    lines = lines_of(page)
    for each in replacements:
        if all(lines.count(old) >= each.old.count(old) for old in each.old):
            place = min(map(lines.index, each.old))
            for old in each.old:
                lines.remove(old)
            lines[place:place] = [each.new] if each.new else []
    return "\n".join(lines).strip("\n")


def without_oldest(page: str, characters: int) -> str:
    """Shorter by at least so many. Whole lines go, unless that would leave too little."""
    rest = page[characters - 1 :].partition("\n")[2].lstrip("\n")
    return rest if len(rest) >= LEAST_KEPT else f"…{page[characters + 1 :]}"
