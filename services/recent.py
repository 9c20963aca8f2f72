"""The sessions that have lately come to rest, from which a commit can start without a read."""

from models.events import Changes
from models.sessions import Session

MOST_SESSIONS = 1000
MOST_BYTES = 20_000  # of the commit that is remembered, which bounds its session's size


class RecentSessions:
    """Only ever a guess: the write checks the session's revision, and the caller's rights."""

    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}  # the oldest first

    def hear(self, changes: Changes) -> None:
        session = changes.session
        self._sessions.pop(session.id, None)
        if session.is_at_rest and not session.deleted_at and 0 < changes.size < MOST_BYTES:
            self._sessions[session.id] = session
            if len(self._sessions) > MOST_SESSIONS:
                del self._sessions[next(iter(self._sessions))]

    def take(self, session_id: str) -> Session | None:
        return self._sessions.pop(session_id, None)
