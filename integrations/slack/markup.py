"""Turns a model's Markdown into Slack's markup, in messages that fit. Pure.

Slack acts only on what is between `<` and `>`. Those are always escaped, but for web links and
mentions of one person or channel, so nothing here can ping `@channel`, `@here` or a group.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING
from urllib.parse import quote

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MESSAGE_CHARACTERS = 3500  # Slack splits at 4,000 wherever that falls; this leaves a footer room
MAX_INDENT = 24
MAX_COLUMN = 40
FENCE = "```"

_APART = "\u200b"  # keeps backticks from making a fence
_MARKS = {"strong": "*", "em": "_", "s": "~"}
_LINKABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_MENTION = re.compile(r"(<(?:@[UW]|#[CG])[A-Z0-9]{2,20}>)")
_WORDS = re.compile(r"\S+|\s+")

Piece = tuple[str, str]  # what divides it from the one before, and markup that is whole in itself


def to_messages(markdown: str, most: int = MESSAGE_CHARACTERS) -> list[str]:
    """None is over `most` characters. A code block that is split is fenced in each."""
    messages = _packed(_blocks(_parser().parse(markdown), most), most)
    return [message for message in messages if message.strip()]


def escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescaped(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default")  # with tables and strikethrough, and HTML as plain text


def _blocks(tokens: Sequence["Token"], most: int) -> Iterator[Piece]:
    quotes, lists, bullet, gap = 0, 0, "", ""
    rows: list[list[str]] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        lines: Iterable[str] = ()
        if token.level == 0 and token.nesting >= 0:
            gap = "\n\n"
        if token.tag == "blockquote":
            quotes += token.nesting
        elif token.tag in ("ul", "ol"):
            lists += token.nesting
        elif token.type == "list_item_open":
            bullet = f"{token.info}. " if token.info else "• "
        elif token.type == "tr_open":
            rows.append([])
        elif token.type == "table_close":
            lines, rows = _code(_table(rows), most), []
        elif token.type in ("fence", "code_block"):
            lines = _code(token.content, most)
        elif token.type == "hr":
            lines = ["———"]
        elif token.type == "inline" and rows:
            rows[-1].append(_cell(token.children or []))
        elif token.type == "inline":
            indent = " " * min(4 * (lists - bool(bullet)), MAX_INDENT)
            prefix = "> " * bool(quotes) + indent + bullet
            is_heading = before is not None and before.type == "heading_open"
            spans = _spans(token.children or [], is_heading)
            lines = [prefix + line for line in _lines(spans, most - len(prefix))]
            bullet = ""
        for line in lines:
            yield gap, line
            gap = "\n"


def _code(text: str, most: int) -> list[str]:
    room = most - 2 * len(FENCE) - 2
    text = re.sub("`(?=`)", "`" + _APART, text.rstrip("\n"))
    pieces = (
        ("" if index else "\n", part)
        for line in text.split("\n")
        for index, part in enumerate(_wrapped(line, room) or [""])
    )
    return [f"{FENCE}\n{chunk}\n{FENCE}" for chunk in _packed(pieces, room) if chunk.strip()]


def _wrapped(line: str, room: int) -> list[str]:
    return _packed((("", part) for word in _WORDS.findall(line) for part in _cut(word, room)), room)


def _cell(tokens: Sequence["Token"]) -> str:
    return "".join(
        f"{text} ({address})" if address and address != text else text
        for _, text, address in _spans(tokens, False)
    )


def _table(rows: list[list[str]]) -> str:
    """Slack has no tables, so it becomes a code block."""
    widths = [min(max(map(len, column)), MAX_COLUMN) for column in zip(*rows, strict=False)]
    return "\n".join(" | ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _spans(tokens: Sequence["Token"], bold: bool) -> Iterator[tuple[str, str, str]]:
    """Each stretch of text, with its marks and the address that it links to."""
    depths = {"*": int(bold), "_": 0, "~": 0}
    address, label = None, ""
    for token in tokens:
        marks = "".join(mark for mark, depth in depths.items() if depth)
        text = "\n" if token.tag == "br" else token.content
        if token.tag in _MARKS:
            depths[_MARKS[token.tag]] += token.nesting
        elif token.type == "link_open":
            address, label = str(token.attrs["href"]), ""
        elif token.type == "link_close":
            yield marks, label.replace("\n", " "), address or ""
            address = None
        elif address is not None:
            label += text
        elif token.type == "image":
            yield marks, text.replace("\n", " "), str(token.attrs["src"])
        elif token.type == "code_inline" and "`" not in text:
            yield marks + "`", text, ""
        else:
            yield marks, text, ""


def _lines(spans: Iterable[tuple[str, str, str]], room: int) -> list[str]:
    """Marks end with their line in Slack, so they are closed there, and wherever it is split."""
    lines: list[list[str]] = [[]]
    for marks, run in groupby(spans, key=lambda span: span[0]):
        inner = room - 2 * len(marks)
        atoms = [atom for _, text, to in run for atom in _atoms(text, to, inner, "`" in marks)]
        for is_break, words in groupby(atoms, key=lambda atom: atom == "\n"):
            if is_break:
                lines.append([])
            else:
                chunks = _packed((("", word) for word in words), inner)
                lines[-1] += [_marked(chunk, marks) for chunk in chunks]
    return [chunk for line in lines for chunk in _packed((("", each) for each in line), room)]


def _atoms(text: str, address: str, room: int, is_code: bool) -> Iterator[str]:
    """What must not be split. A link that is too long to be one is written out."""
    text = text.replace("`", "`" + _APART)
    if _LINKABLE.match(address):
        target = escaped(quote(address, safe="%/:?#[]@!$&'()*+,;="))
        link = f"<{target}|{escaped(text)}>" if text.strip() and text != address else f"<{target}>"
        if len(link) <= room:
            yield link
            return
        text = f"{text} ({address})"
    for index, part in enumerate([text] if is_code else _MENTION.split(text)):
        if index % 2:
            yield part
        else:
            for word in _WORDS.findall(part):
                yield from ["\n"] if "\n" in word else _cut(word, room)


def _cut(text: str, room: int) -> list[str]:
    """Escaped, and never within an escape."""
    if len(whole := escaped(text)) <= room:
        return [whole] if whole else []
    return _packed((("", escaped(character)) for character in text), room)


def _marked(text: str, marks: str) -> str:
    """Slack ignores a mark that has a space on its inner side."""
    if not (core := text.strip()):
        return text
    start = text.index(core)
    return f"{text[:start]}{marks}{core}{marks[::-1]}{text[start + len(core) :]}"


def _packed(pieces: Iterable[Piece], room: int) -> list[str]:
    packed: list[str] = []
    for gap, text in pieces:
        if packed and len(packed[-1]) + len(gap) + len(text) <= room:
            packed[-1] += gap + text
        else:
            packed.append(text)
    return packed
