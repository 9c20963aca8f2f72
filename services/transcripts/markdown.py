"""A session as Markdown. All that was said is quoted, so only our own lines start at the margin."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator

import msgspec

from services.transcripts.document import NULL, Attachment, Call, Entry, Heading, Piece, Reasoning

_NOT_PLAIN = re.compile(r"[\\`*_\[\]<>#&!|~]")
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069]")
# What reaches beyond a quotation: HTML, definitions of links, pictures that load, and headings.
_REACHES_OUT = re.compile(
    r"<[A-Za-z/!?]|\]:|!\[|(?<![^\s>])#{1,6}(?!\S)|^[> \t]*+(?:=++|-++)[ \t]*+$", re.MULTILINE
)
_LONG_CHARACTERS = 50_000


async def as_markdown(
    heading: Heading, entries: AsyncIterator[Entry]
) -> AsyncGenerator[bytes, None]:
    yield f"# {_inline(heading.title or 'Untitled session')}\n".encode()
    if heading.purpose:
        yield f"\nPurpose: {_inline(heading.purpose)}\n".encode()
    async for entry in entries:
        is_long = len(msgspec.json.encode(entry)) > _LONG_CHARACTERS
        yield await asyncio.to_thread(_section, entry) if is_long else _section(entry)


def _section(entry: Entry) -> bytes:
    speaker = f": {_inline(entry.speaker)}" if entry.speaker else ""
    when = f"{entry.created_at:%Y-%m-%d %H:%M} UTC"
    blocks = [f"## {entry.role.capitalize()}{speaker}", when]
    for piece in entry.parts:
        blocks += _blocks(piece)
    return ("\n" + "\n\n".join(blocks) + "\n").encode()


def _blocks(piece: Piece) -> list[str]:
    match piece:
        case Call():
            hidden = ", details hidden" if piece.details_hidden else ""
            blocks = [f"**Tool call** {_inline(piece.name)} ({piece.state.lower()}{hidden})"]
            for label, value in (("Arguments:", piece.arguments), ("Result:", piece.result)):
                if value != NULL:
                    blocks += [label, _quoted(bytes(value).decode(), verbatim=True)]
            return blocks
        case Attachment():
            note = f". {_inline(piece.note)}" if piece.note else ""
            line = f"**File** {_inline(piece.name)} ({piece.size:,} bytes){note}"
            return [line, _quoted(piece.text, verbatim=True)] if piece.text else [line]
        case Reasoning():
            return ["**Reasoning**", _quoted(piece.text), "**End of reasoning**"]
        case _:
            return [_quoted(piece.text)]


def _inline(text: str) -> str:
    return _NOT_PLAIN.sub(r"\\\g<0>", _CONTROLS.sub("\ufffd", " ".join(text.split())))


def _quoted(text: str, *, verbatim: bool = False) -> str:
    text = _CONTROLS.sub("\ufffd", "\n".join(text.splitlines()))
    if verbatim or _REACHES_OUT.search(text):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        text = f"{fence}\n{text}\n{fence}"
    return "> " + text.replace("\n", "\n> ")
