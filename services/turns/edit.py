"""A session's state as read, and the set of changes being made to it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from infra.jobs import Job
from models.base import now
from models.events import Changes, Event, EventType
from models.messages import Message
from models.parts import gist_of
from models.runs import Run
from models.sessions import ParticipantRole, Session
from models.summaries import StepInput, Summary
from models.tools import Artifact, ToolCall
from models.turns import Call, Turn
from models.waits import Wait

PREVIEW_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class State:
    """All that the rules decide from. Rows that have been read or written never change."""

    session: Session
    turn: Turn | None = None  # the open one
    queued: list[Message] = field(default_factory=list)  # longest waiting first
    calls: dict[str, ToolCall] = field(default_factory=dict)  # those without a result
    waits: dict[str, Wait] = field(default_factory=dict)  # those that no turn has read
    run: Run | None = None  # the one under way
    last_turn: Turn | None = None  # only while parked, or while a run waits
    agent_active: bool = True
    is_new: bool = False
    # These two are the caller's.
    role: ParticipantRole = ParticipantRole.ASK
    agent_usable: bool = True


class Edit:
    """Changes are made to copies, so an edit that loses a race is simply dropped."""

    def __init__(self, state: State, find_worker: Callable[[], str | None]) -> None:
        self.before = state
        self.find_worker = find_worker  # this process, if it has room for a turn
        self.now = now()
        self.session = state.session.model_copy()
        self.session.revision += 1
        self.turn = state.turn
        self.queued = list(state.queued)
        self.calls = dict(state.calls)
        self.waits = dict(state.waits)
        self.run = state.run
        self.changes = Changes(self.session)
        self.runs: dict[str, Run] = {}
        self.usage: list[Call] = []
        self.artifacts: list[Artifact] = []
        self.summaries: list[Summary] = []
        self.step_inputs: list[StepInput] = []
        self.jobs: list[Job] = []
        self.read_mark: tuple[str | None, int] = (None, 0)  # who last wrote, and so read, how far
        self._reported: set[str] = set()
        self.session_changed = False  # in a way that no other event reports

    @property
    def is_empty(self) -> bool:
        return self.session.unreported == self.before.session.unreported and not (
            self.before.is_new
            or self.changes.events
            or self.changes.turns
            or self.changes.waits
            or self.jobs
            or self.runs
            or self.usage
        )

    @property
    def after(self) -> State:
        return State(self.session, self.turn, self.queued, self.calls, self.waits, self.run)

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

    def change_run(self) -> Run:
        """The run under way, as a copy that will be written."""
        assert self.run is not None
        if self.run.id not in self.runs:
            self.run = self.runs[self.run.id] = self.run.model_copy()
        return self.run

    def change_call(self, call: ToolCall) -> ToolCall:
        """A new or open call, as a copy that will be written and is reported once."""
        if call.id not in self._reported:
            self._reported.add(call.id)
            self.emit(EventType.TOOL_CALL, call.id)
            self.calls[call.id] = self.changes.calls[call.id] = call.model_copy()
            self.calls[call.id].seq = self.session.seq
        return self.changes.calls[call.id]

    def change_wait(self, wait: Wait) -> Wait:
        """A new or unread wait, as a copy that will be written."""
        if wait.id not in self.changes.waits:
            self.waits[wait.id] = self.changes.waits[wait.id] = wait.model_copy()
            self.changes.calls.setdefault(wait.call_id, self.calls[wait.call_id])
        return self.changes.waits[wait.id]

    def report_wait(self, wait: Wait) -> Wait:
        if wait.child_id is None:  # a report is shown by its call
            self.emit(EventType.WAIT, wait.id)
        self.session_changed = True
        changed = self.change_wait(wait)
        changed.seq = self.session.seq
        return changed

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
        if message.author_id and not message.link_id:
            self.read_mark = (message.author_id, self.session.next_position)
        if line := first_words(gist_of(message.parts), PREVIEW_CHARACTERS):
            self.session.preview = line


@dataclass(frozen=True, slots=True)
class Beginning:
    """Local only: an edit that would start a turn in this process is being written."""

    edit: Edit


def first_words(text: str, most: int) -> str:
    """The start of `text`, on one line."""
    return " ".join(text.split(maxsplit=most)[:most])[:most].rstrip()
