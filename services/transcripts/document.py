"""The JSON form of a session. It holds no id, so it can point to nothing on a server."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from infra.json_values import has_more_values
from models.messages import MessageRole
from models.tools import ToolCallState
from services.errors import Code, Refusal, invalid
from services.sessions import MAX_CONTEXT_PAIRS

T = TypeVar("T")

FORMAT = "antiphon.session"
VERSION = 1
MAX_MESSAGES = 250_000
MAX_PARTS = 2000
NULL = Raw(b"null")
WITHHELD = "The arguments and result of this call were hidden from whoever exported it."
"""The result of an imported call whose details were hidden, by which it is known again."""


class _Object(Struct, rename="camel", omit_defaults=True, gc=False):
    pass


class Text(_Object, tag="text"):
    text: str


class Reasoning(_Object, tag="reasoning"):
    text: str


class Call(_Object, tag="toolCall"):
    name: str
    state: ToolCallState
    arguments: Raw = NULL
    result: Raw = NULL
    edited: bool = False
    details_hidden: bool = False


class Attachment(_Object, tag="file"):
    name: str
    media_type: str
    size: int
    text: str | None = None
    note: str | None = None


Piece = Text | Reasoning | Call | Attachment


class Entry(_Object, kw_only=True):
    role: MessageRole
    created_at: Annotated[datetime, Meta(tz=True)] | None = None
    speaker: Annotated[str, Meta(max_length=500)] | None = None
    by_other: bool = False
    is_post: bool = False
    from_aside: bool = False
    context: dict[str, str] = {}
    parts: Annotated[list[Piece], Meta(max_length=MAX_PARTS)]


class _Label(_Object):
    format: str
    version: int


class Heading(_Label):
    title: str | None = None
    purpose: str | None = None
    context: dict[str, str] = {}
    metadata: Raw = NULL
    has_others_words: bool = False


class Document(Heading, kw_only=True):
    messages: Annotated[list[Entry], Meta(max_length=MAX_MESSAGES)]


class _Outline(_Object):
    """A file, or one of its messages, with nothing read yet."""

    context: Raw = NULL
    messages: Sequence["_Outline"] = ()


def raw(value: Any) -> Raw:
    return NULL if value is None else Raw(msgspec.json.encode(value))


def read_document(data: bytes) -> Document:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Refusal(Code.VALIDATION_FAILED, "The file is in UTF-16. Save it as UTF-8.")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        data.decode()
    except UnicodeDecodeError as error:
        raise _unreadable(data, error.start, "is not UTF-8") from None
    label = _decode(data, _Label)
    if label.format != FORMAT:
        raise invalid("format", f"must be {FORMAT}, as in a session that was exported as JSON")
    if label.version != VERSION:
        raise invalid("version", f"must be {VERSION}; a later one needs a newer Antiphon")
    _check_contexts(data)
    return _decode(data, Document)


def _check_contexts(data: bytes) -> None:
    """Reading an object of millions of keys would hold every thread up for a second."""
    with suppress(msgspec.MsgspecError, RecursionError):  # the next reading says what is wrong
        file = msgspec.json.decode(data, type=_Outline)
        for index, each in enumerate([file, *file.messages[:MAX_MESSAGES]], -1):
            if each.context is not NULL and has_more_values(
                bytes(each.context), MAX_CONTEXT_PAIRS + 1
            ):
                field = "context" if each is file else f"messages.{index}.context"
                raise invalid(field, f"can hold at most {MAX_CONTEXT_PAIRS} pairs")


def _decode(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$.")
        field = re.sub(r"\[(\d+)\]", r".\1", path[:200].rstrip("`")).removesuffix("[...]")
        message = f"{f'`{field}`' if field else 'The file'} does not fit: {cause[:200]}."
        raise Refusal(Code.VALIDATION_FAILED, message, field=field or None) from None
    except msgspec.DecodeError as error:
        found = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", str(error))
        cause, offset = (found[1], int(found[2])) if found else ("it ends too soon", len(data))
        raise _unreadable(data, offset, f"is not valid JSON: {cause}") from None
    except RecursionError:
        raise Refusal(Code.VALIDATION_FAILED, "The file is nested too deeply.") from None


def _unreadable(data: bytes, offset: int, problem: str) -> Refusal:
    line = data.count(b"\n", 0, offset) + 1
    return Refusal(Code.VALIDATION_FAILED, f"At line {line}, the file {problem}.", line=line)
