"""A session's state as read, and the set of changes being made to it."""

from dataclasses import dataclass, field

from models.base import now
from models.events import Changes, Event, EventType
from models.messages import Message
from models.parts import text_of
from models.sessions import Session
from models.turns import Call, Turn

PREVIEW_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class State:
    """All that the rules decide from. Rows that have been read or written never change."""

    session: Session
    turn: Turn | None = None  # the open one
    queued: list[Message] = field(default_factory=list)  # longest waiting first
    agent_active: bool = True
    is_new: bool = False


class Edit:
    """Changes are made to copies, so an edit that loses a race is simply dropped."""

    def __init__(self, state: State, worker_id: str | None) -> None:
        self.before = state
        self.worker_id = worker_id  # who takes a turn that starts
        self.now = now()
        self.session = state.session.model_copy()
        self.session.revision += 1
        self.turn = state.turn
        self.queued = list(state.queued)
        self.changes = Changes(self.session)
        self.calls: list[Call] = []
        self.session_changed = False  # in a way that no other event reports

    @property
    def is_empty(self) -> bool:
        return not (self.before.is_new or self.changes.events or self.changes.turns)

    @property
    def after(self) -> State:
        return State(self.session, self.turn, self.queued, self.before.agent_active)

    def emit(
        self, kind: EventType, subject_id: str | None = None, detail: dict[str, str] | None = None
    ) -> None:
        self.session.seq += 1
        event = Event(
            session_id=self.session.id,
            seq=self.session.seq,
            type=kind,
            subject_id=subject_id,
            detail=detail,
            emitted_at=self.now,
        )
        self.changes.events.append(event)

    def drop_draft(self) -> None:
        """Whatever is streamed from now on belongs to a step that began after the last event."""
        self.session.step_seq = self.session.seq

    def change_turn(self) -> Turn:
        """The open turn, as a copy that will be written."""
        assert self.turn is not None
        if self.turn.id not in self.changes.turns:
            self.turn = self.changes.turns[self.turn.id] = self.turn.model_copy()
        return self.turn

    def store(self, message: Message) -> Message:
        """Write a new or changed message, and report it. Returns the copy that will be written."""
        self.emit(EventType.MESSAGE, message.id)
        stored = self.changes.messages[message.id] = message.model_copy()
        stored.seq = self.session.seq
        return stored

    def append(self, message: Message) -> None:
        """Give a message that will be written the next place in the transcript."""
        message.position = self.session.next_position
        self.session.next_position += 1
        self.session.last_activity_at = self.now
        if line := first_words(text_of(message.parts), PREVIEW_CHARACTERS):
            self.session.preview = line


def first_words(text: str, most: int) -> str:
    """The start of `text`, on one line."""
    return " ".join(text.split(maxsplit=most)[:most])[:most].rstrip()
