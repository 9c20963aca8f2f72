"""Sessions, and who takes part in them."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Boolean, Index, Integer, Text, text
from sqlalchemy.dialects.postgresql import JSONB

from models.base import DOCUMENT, ID, INSTANT, Row, column, table_of
from models.tokens import Usage
from models.tools import ApprovalMode, BrowserTool, PlanItem
from models.turns import TurnOutcome

_FROM_ZERO = {"server_default": "0"}
_ASKS = {"server_default": "ASK"}
_FALSE = {"server_default": "false"}
_IS_UNREAD = text("read_position < unread_until")
_IS_INVITED = text("invited_at IS NOT NULL")
_AUDIENCE = "audience(invited_count, owner_id, workspace_id)"
_BY_ACTIVITY = ("member_id", "kind", "last_activity_at", "session_id")


class SessionPhase(StrEnum):
    IDLE = "IDLE"
    RUNNING = "RUNNING"
    PARKED = "PARKED"


class SessionKind(StrEnum):
    CHAT = "CHAT"
    RUN = "RUN"
    CHILD = "CHILD"


class ParkedOn(StrEnum):
    APPROVALS = "APPROVALS"
    BROWSER_TOOL = "BROWSER_TOOL"
    SUB_AGENTS = "SUB_AGENTS"


class SessionMode(StrEnum):
    UNDECIDED = "UNDECIDED"
    ASSISTANT = "ASSISTANT"
    DISCUSSION = "DISCUSSION"


class WorkMode(StrEnum):
    EXECUTE = "EXECUTE"
    ARCHITECT = "ARCHITECT"


class ParticipantRole(StrEnum):
    VIEW = "VIEW"
    POST = "POST"
    ASK = "ASK"


@dataclass(frozen=True, slots=True)
class Compaction:
    """One that has been asked for, and not reported yet."""

    member_id: str
    until_position: int | None = None  # None while it waits for a turn


@dataclass(frozen=True, slots=True)
class LastInput:
    """What the next step needs to know of the last one's."""

    model: str
    ratio: float  # of the tokens that the provider counted to our estimate
    tools_digest: str


class Session(Row):
    """Every write to a session or its rows goes through this row, and raises `revision`."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    kind: SessionKind = column(Text, SessionKind.CHAT)
    owner_id: str | None = column(ID, None)  # None for a run that acts for no person
    definition_id: str | None = column(ID, None)
    version: int | None = None

    parent_id: str | None = column(ID, None)  # of a sub-agent, which spawns none itself
    inherits_until: int | None = None  # a forked one reads its parent's messages before this
    inherits_whole_from: int | None = None  # and keeps its parent's `history_window` as it was
    unreported: Usage | None = column(DOCUMENT, None)  # not yet in its parent's total
    has_children: bool = False
    forked_from_id: str | None = column(ID, None)
    forked_at_message_id: str | None = column(ID, None)

    title: str | None = column(Text, None)
    purpose: str | None = column(Text, None)
    requires_purpose: bool = False
    model: str | None = column(Text, None)
    timezone: str | None = column(Text, None)
    context: dict[str, str] = column(DOCUMENT, dict)
    client_metadata: Any = column(JSONB(none_as_null=True), None, nullable=True)
    preview: str | None = column(Text, None)
    usage: Usage = column(DOCUMENT, Usage)

    subject_id: str | None = column(ID, None)  # of a record, which may have been deleted
    open_record_id: str | None = column(ID, None)  # of the last message read
    unpinned_turns: int = column(Integer, 0, sa_column_kwargs=_FROM_ZERO)  # with a record open

    mode: SessionMode = column(Text, SessionMode.UNDECIDED)
    mode_set_by_id: str | None = column(ID, None)
    is_space: bool = False
    invited_count: int = 0  # participants besides the owner
    has_others_words: bool = False  # someone but the owner has written here, so every write asks

    work_mode: WorkMode = column(Text, WorkMode.EXECUTE)
    approval_mode: ApprovalMode = column(Text, ApprovalMode.ASK)
    declines_approvals: bool = False  # its version's `decline_approvals_on_message`
    browser_tools: list[BrowserTool] = column(DOCUMENT, list)  # of the last message read
    loaded_groups: list[str] = column(DOCUMENT, list)  # in a general chat
    plan: list[PlanItem] = column(DOCUMENT, list)

    phase: SessionPhase = column(Text, SessionPhase.IDLE)
    parked_on: list[ParkedOn] = column(DOCUMENT, list)
    current_turn_id: str | None = column(ID, None)
    run_id: str | None = column(ID, None)  # the run under way
    last_turn_id: str | None = column(ID, None)
    last_outcome: TurnOutcome | None = column(Text, None)
    pending_count: int = 0  # queued messages
    open_call_count: int = 0
    next_position: int = 0
    folded_until: int = 0  # the `until_position` of its newest summary
    rewrites: int = 0  # raised when its transcript changes other than by growing
    compaction: Compaction | None = column(DOCUMENT, None)
    last_input: LastInput | None = column(DOCUMENT, None)

    revision: int = 0
    epoch: int = 0  # raised whenever a turn gains or loses its owner
    seq: int = 0
    step_seq: int = 0  # the event after which the step in flight began; it names that step's draft
    pruned_seq: int = 0

    created_at: datetime = column(INSTANT)
    last_activity_at: datetime = column(INSTANT)
    archived_at: datetime | None = column(INSTANT, None)
    deleted_at: datetime | None = column(INSTANT, None)

    @property
    def is_at_rest(self) -> bool:
        """Then this row is its whole state."""
        return not (self.current_turn_id or self.pending_count or self.open_call_count)


class Participant(Row):
    """The owner is one too. It repeats what a member's list and inbox need of the session."""

    session_id: str = column(ID, primary_key=True, foreign_key="sessions.id")
    member_id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    kind: SessionKind = column(Text)
    last_activity_at: datetime = column(INSTANT)
    read_position: int = column(Integer, 0, sa_column_kwargs=_FROM_ZERO)  # the first one not read
    # The session's `next_position`, or 0 if it asks for no attention.
    unread_until: int = column(Integer, 0, sa_column_kwargs=_FROM_ZERO)
    # When the inbox last had something to push, by the database's clock.
    changed_at: datetime | None = column(INSTANT, None)
    role: ParticipantRole = column(Text, ParticipantRole.ASK, sa_column_kwargs=_ASKS)
    in_space: bool = column(Boolean, False, sa_column_kwargs=_FALSE)
    invited_at: datetime | None = column(INSTANT, None)  # None for the owner
    note: str | None = column(Text, None)


sessions = table_of(
    Session,
    "sessions",
    Index("sessions_by_parent", "parent_id", "id", postgresql_where=text("parent_id IS NOT NULL")),
    Index("sessions_by_subject", "subject_id", postgresql_where=text("subject_id IS NOT NULL")),
    Index("sessions_deleted", "deleted_at", postgresql_where=text("deleted_at IS NOT NULL")),
    Index(
        "sessions_by_state",
        *(text(_AUDIENCE), "kind", text("(archived_at IS NOT NULL)"), "work_mode", "phase"),
        *(text("coalesce(last_outcome, '')"), "definition_id"),
    ),
    Index(
        "sessions_by_metadata",
        text(f"listed_metadata({_AUDIENCE}, client_metadata)"),
        postgresql_using="gin",
        postgresql_with={"fastupdate": "off"},
        postgresql_where=text("client_metadata IS NOT NULL"),
    ),
)
participants = table_of(
    Participant,
    "participants",
    Index("participants_by_creation", "member_id", "kind", "session_id"),
    Index("participants_by_activity", *_BY_ACTIVITY),
    Index("participants_by_change", "member_id", "changed_at"),
    Index("participants_in_spaces", "member_id", "session_id", postgresql_where=text("in_space")),
    Index("spaces_by_activity", *_BY_ACTIVITY, postgresql_where=text("in_space")),
    Index("participants_invited", "member_id", "session_id", postgresql_where=_IS_INVITED),
    Index("invited_by_activity", *_BY_ACTIVITY, postgresql_where=_IS_INVITED),
    Index("unread_by_creation", "member_id", "kind", "session_id", postgresql_where=_IS_UNREAD),
    Index("unread_by_activity", *_BY_ACTIVITY, postgresql_where=_IS_UNREAD),
)
UNREAD = participants.c.read_position < participants.c.unread_until
