"""What services need from the layers above them. `app.py` supplies each."""

from collections.abc import AsyncGenerator
from typing import Protocol

from models.events import Changes, LiveEvent
from models.sessions import Session
from services.access import Caller

EventBatches = AsyncGenerator[list[LiveEvent], None]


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
