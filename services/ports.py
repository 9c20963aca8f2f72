"""What services need from the layers above them. `app.py` supplies each."""

from collections.abc import AsyncGenerator
from typing import Protocol

from models.events import Changes, LiveEvent
from models.sessions import Session
from services.access import Caller

EventBatches = AsyncGenerator[list[LiveEvent], None]


class Ringer(Protocol):
    def rings(self, caller: Caller, topic: str) -> AsyncGenerator[None, None]:
        """Yields once listening, then after each burst of signals, and every few seconds anyway.

        Raises a Refusal when the credential ends, or the server stops.
        """


class Follower(Protocol):
    def follow(
        self,
        caller: Caller,
        session: Session,
        after_seq: int,
        *,
        announce: bool,
        known: Changes | None = None,
    ) -> EventBatches:
        """Replay what follows `after_seq`, send `UpToDate` if `announce`, then follow live.

        `session` is a row that the caller has just read or written, and `known` that write.
        """
