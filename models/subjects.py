"""What a message says of records, and the job that looks for a session's subject."""

from dataclasses import dataclass
from typing import Any

import msgspec


@dataclass(frozen=True, slots=True)
class Pick:
    """One field of a record, as it was when a message pointed at it."""

    record_id: str
    title: str
    attribute: str
    name: str  # the attribute's
    value: Any
    unsaved: bool  # the client gave the value


class JudgeSubject(msgspec.Struct, frozen=True):
    session_id: str
    record_id: str
    member_id: str
    unpinned_turns: int  # the session's, which falls if its subject is changed meanwhile
