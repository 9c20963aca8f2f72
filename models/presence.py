"""Who is in a session now, and who is typing. None of it is stored."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Mark:
    """Holds for `seconds` from its arrival, so servers need not agree on the time. 0 ends it."""

    session_id: str
    member_id: str
    name: str
    source: str  # the process that has the person's subscription, or TYPING
    seconds: float


TYPING = "typing"


@dataclass(frozen=True, slots=True)
class Marks:
    marks: list[Mark]
    signal: Literal["marks"] = "marks"


@dataclass(frozen=True, slots=True)
class MarksWanted:
    """Asks every process to say again who is subscribed to it."""

    signal: Literal["marks_wanted"] = "marks_wanted"


@dataclass(frozen=True, slots=True)
class Person:
    member_id: str
    name: str
    here: bool
    typing: bool


@dataclass(slots=True)
class PresenceChange:
    people: list[Person]
    reset: bool
    view: Any = None  # presented once for all its subscribers
