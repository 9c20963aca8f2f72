"""What the subprocess tells the server: lines of JSON, the last of which counts, then a body."""

import json
import sys
from typing import IO

from infra.extraction.formats import (
    BY_EXTENSION,
    DAMAGED,
    MAX_TEXT_CHARACTERS,
    Picture,
    Reading,
    Unreadable,
)

MAX_ANSWER_BYTES = 4 * MAX_TEXT_CHARACTERS + 2**16


def _write(head: dict[str, object], body: bytes = b"") -> None:
    sys.stdout.buffer.write(json.dumps(head).encode() + b"\n" + body)
    sys.stdout.buffer.flush()


def refuse(cause: str) -> None:
    """It holds until the next answer, so it can explain a crash ahead of time."""
    _write({"cause": cause})


def give(reading: Reading) -> None:
    head: dict[str, object] = {"format": reading.format.extensions[0], "note": reading.note}
    body = b""
    if picture := reading.picture:
        head["picture"], body = (picture.media_type, picture.width, picture.height), picture.data
    elif reading.text is not None:
        head["text"], body = True, reading.text.encode()
    _write(head | {"size": len(body)}, body)


def receive(stream: IO[bytes]) -> Reading:
    """Blocks. Raises Unreadable, also for an answer that is cut short, too long or nonsense."""
    cause, room = DAMAGED, MAX_ANSWER_BYTES
    try:
        while line := stream.readline(room):
            room -= len(line)
            head = json.loads(line)
            if "cause" in head:
                cause = head["cause"]
                continue
            body = stream.read(room)
            if len(body) != head["size"]:
                break
            return Reading(
                BY_EXTENSION[head["format"]],
                body.decode() if "text" in head else None,
                head["note"],
                Picture(body, *head["picture"]) if "picture" in head else None,
            )
    except (ValueError, LookupError, TypeError):
        raise Unreadable(DAMAGED) from None
    raise Unreadable(cause)
