"""Sessions."""

from datetime import datetime
from functools import partial
from typing import Annotated

import strawberry
from strawberry.scalars import JSON

from models import sessions as rows
from models.tools import ApprovalMode
from models.waits import WaitKind
from schema.agents import Agent
from schema.commands import Command, commands_of
from schema.common import Connection, ContextPair, Node, Usage
from schema.context import Info, acting
from schema.fields import (
    DEFAULT_PAGE_SIZE,
    After,
    First,
    about,
    described,
    or_none,
    page_size,
)
from schema.members import Member
from schema.messages import Message, MessageConnection, Turn
from schema.overviews import HasOverview, artifacts_of, open_waits
from schema.participants import Invitation, Participant
from schema.setup_requests import SetupRequest
from schema.subjects import HasSubject
from schema.summaries import HasSummary
from schema.tools import Artifact, PlanItem
from schema.waits import Approval, BrowserCall, QuestionSet
from services import agents, messages, participants, waits
from services.errors import not_found
from services.paging import Page
from services.session_lists import SessionOrder, SessionScope, sessions_by_id

strawberry.enum(rows.SessionPhase, description="What a session is doing. A session never ends.")
strawberry.enum(rows.ParkedOn, description="What a parked session waits for.")
strawberry.enum(
    rows.SessionKind,
    description="A person opens a CHAT. Runs work in a RUN, and sub-agents in a CHILD.",
)
strawberry.enum(
    rows.WorkMode,
    description="In ARCHITECT, the agent can also build agents, routines and object types.",
)
strawberry.enum(SessionOrder, description="Newest first, by creation or by last message.")
strawberry.enum(
    SessionScope,
    description="Which of the caller's sessions: DIRECT is all but the SPACES, and MINE all but "
    "those SHARED_WITH_ME.",
)


@strawberry.type(description="One conversation.")
class Session(HasSummary, HasOverview, HasSubject, Node):
    row: strawberry.Private[rows.Session]
    seq: int = described(
        "The last event that these fields reflect. Of two copies, keep the higher."
    )
    title: str | None = described("Given by its owner, or else the start of its first message.")
    purpose: str | None = described("What its owner says that it is for. The model is told.")
    kind: rows.SessionKind = described("Whether a person, a run or an agent opened it.")
    archived: bool = described("An archived session is read-only.")
    phase: rows.SessionPhase = described("Whether a turn runs, or something is awaited.")
    parked_on: list[rows.ParkedOn] = described("Empty unless it is PARKED.")
    mode: rows.SessionMode = described("Whether every message wakes the agent.")
    work_mode: rows.WorkMode = described("Whether its agent has the architect's tools.")
    is_space: bool = described("Whether it is a lasting place for its people, as a channel is.")
    participant_count: int = described("How many people take part, the owner included.")
    has_others_words: bool = described(
        "Whether anyone but its owner has written in it. From then on, only reads run unasked."
    )
    approval_mode: ApprovalMode = described("Whether its writes ask first.")
    preview: str | None = described("The first 200 characters of its last message, on one line.")
    agent_version: int | None = described("The version of the agent that it opened with and keeps.")
    timezone: str | None = described("The last IANA zone sent with a message.")
    metadata: JSON | None = described("The client's own data. No model sees it.")
    created_at: datetime = described("When it was made.")
    last_activity_at: datetime = described("When a message last joined its transcript.")

    @strawberry.field(
        description="Whether it has messages after the caller's read mark. Never true of a run's "
        "session, or of an archived one."
    )
    async def unread(self, info: Info) -> bool:
        own = await self._own(info)
        return own is not None and own.read_position < own.unread_until

    @strawberry.field(description="What the caller may do in it. The owner has ASK.")
    async def my_role(self, info: Info) -> rows.ParticipantRole:
        own = await self._own(info)
        return own.role if own else rows.ParticipantRole.ASK

    @strawberry.field(description="Null unless it is someone else's, shared with the caller.")
    async def invitation(self, info: Info) -> Invitation | None:
        own = await self._own(info)
        return Invitation.of(own) if own else None

    async def _own(self, info: Info) -> rows.Participant | None:
        found = await info.context.many(participants.own_rows, "session_id", self.id)
        return found[0] if found else None

    @strawberry.field(description="The session that it is a fork of, unless that is deleted.")
    async def forked_from(self, info: Info) -> "Session | None":
        row = await info.context.one(sessions_by_id, self.row.forked_from_id)
        return Session.of(row) if row else None

    @strawberry.field(description="The last message of the original that a fork copied.")
    def forked_at_message_id(self) -> strawberry.ID | None:
        message_id = self.row.forked_at_message_id
        return strawberry.ID(message_id) if message_id else None

    @strawberry.field(description="The session whose agent spawned this one.")
    async def parent(self, info: Info) -> "Session | None":
        row = await info.context.one(sessions_by_id, self.row.parent_id)
        return Session.of(row) if row else None

    @strawberry.field(description="Who started it. Null for a run that acts for no person.")
    async def owner(self, info: Info) -> Member | None:
        return await Member.load(info, self.row.owner_id)

    @strawberry.field(description="Who last changed its mode, by choice or by a post.")
    async def mode_set_by(self, info: Info) -> Member | None:
        return await Member.load(info, self.row.mode_set_by_id)

    @strawberry.field(description="Its title, or else the names of the people that it is with.")
    async def display_title(self, info: Info) -> str | None:
        if self.title or not self.row.invited_count:
            return self.title
        fetch = partial(participants.some_names, *acting(info))
        names = await info.context.load("names", fetch, self.id) or []
        more = self.row.invited_count - len(names)
        return ", ".join(names) + (f" +{more}" if more > 0 else "")

    @strawberry.field(description="Its people, the owner included, longest in the workspace first.")
    async def participants(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[Participant]:
        async def fetch(ids: list[str]) -> dict[str, Page[rows.Participant]]:
            return await participants.participant_pages(
                *acting(info), ids, page_size(first), or_none(after)
            )

        page = await info.context.load(("participants", first, or_none(after)), fetch, self.id)
        assert page is not None
        return Connection(page=page, present=Participant.of)

    @strawberry.field(description="The total of all its model calls.")
    def usage(self) -> Usage:
        return Usage.of(self.row.usage)

    @strawberry.field(description="Where the user is in the host application.")
    def context(self) -> list[ContextPair]:
        return ContextPair.of(self.row.context)

    @strawberry.field(description="The model chosen for it, which overrides the agent's.")
    def model(self, info: Info) -> str | None:
        return self.row.model and info.context.services.catalog.current(self.row.model)

    @strawberry.field(description="Null for a general chat, and for a routine's run.")
    async def agent(self, info: Info) -> Agent | None:
        if self.row.definition_id is None:
            return None

        async def fetch(ids: list[str]) -> dict[str, Agent]:
            found = await agents.agents_of_sessions(*acting(info), ids)
            return {session_id: Agent.of(row) for session_id, row in found}

        return await info.context.load("agent", fetch, self.id)

    @strawberry.field(description="Its latest turn, which may be running.")
    async def last_turn(self, info: Info) -> Turn | None:
        row = await info.context.one(messages.turns_by_id, self.row.last_turn_id)
        return Turn.of(row) if row else None

    @strawberry.field(description="Messages that wait for a turn, longest waiting first.")
    async def queued_messages(self, info: Info) -> list[Message]:
        if not self.row.pending_count:
            return []
        found = await info.context.many(messages.queued_messages, "session_id", self.id)
        return [Message.of(row) for row in found]

    @strawberry.field(description="Calls that wait for a decision, its sub-agents' too.")
    async def open_approvals(self, info: Info) -> list[Approval]:
        return [Approval.of(each) for each in await self._open(info, WaitKind.APPROVAL)]

    @strawberry.field(description="Questions that wait for an answer, oldest first.")
    async def open_questions(self, info: Info) -> list[QuestionSet]:
        return [QuestionSet.of(each) for each in await self._open(info, WaitKind.QUESTIONS)]

    @strawberry.field(description="Cards that ask for keys or connections, oldest first.")
    async def open_setup_requests(self, info: Info) -> list[SetupRequest]:
        return [SetupRequest.of(each) for each in await self._open(info, WaitKind.SETUP)]

    @strawberry.field(description="Calls that wait for a client to run them, oldest first.")
    async def open_browser_calls(self, info: Info) -> list[BrowserCall]:
        return [BrowserCall.of(each) for each in await self._open(info, WaitKind.BROWSER)]

    async def _open(self, info: Info, kind: WaitKind) -> list[waits.Waiting]:
        return [each for each in await open_waits(info, self.row) if each.wait.kind == kind]

    @strawberry.field(description="The slash commands that the caller can use now. At most 50.")
    async def commands(self, info: Info) -> list[Command]:
        own, approvals = await self._own(info), await self._open(info, WaitKind.APPROVAL)
        return await commands_of(info, self.row, own, bool(approvals))

    @strawberry.field(description="The agent's to-do list.")
    def plan(self) -> list[PlanItem]:
        return PlanItem.of(self.row.plan)

    @strawberry.field(description="Every revision of the documents published here, newest first.")
    async def artifacts(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[Artifact]:
        return await artifacts_of(info, self.id, first, after)

    @strawberry.field(description="The transcript, paged backwards from its end.")
    async def messages(
        self,
        info: Info,
        last: Annotated[int | None, about("The page size, 1 to 100.")] = DEFAULT_PAGE_SIZE,
        before: Annotated[
            str | None, about("The `startCursor` of the page after.")
        ] = strawberry.UNSET,
    ) -> MessageConnection:
        async def fetch(ids: list[str]) -> dict[str, messages.MessagePage]:
            return await messages.message_pages(
                *acting(info), ids, page_size(last), or_none(before)
            )

        found = await info.context.load(("messages", last, or_none(before)), fetch, self.id)
        if found is None:
            raise not_found("session")
        return MessageConnection(page=found.page, present=Message.of, after_seq=found.after_seq)

    @staticmethod
    def of(row: rows.Session) -> "Session":
        return Session(
            row=row,
            id=strawberry.ID(row.id),
            seq=row.seq,
            title=row.title,
            purpose=row.purpose,
            archived=row.archived_at is not None,
            kind=row.kind,
            phase=row.phase,
            parked_on=row.parked_on,
            mode=row.mode,
            work_mode=row.work_mode,
            is_space=row.is_space,
            participant_count=row.invited_count + (row.owner_id is not None),
            has_others_words=row.has_others_words,
            approval_mode=row.approval_mode,
            preview=row.preview,
            agent_version=row.version,
            timezone=row.timezone,
            metadata=row.client_metadata,
            created_at=row.created_at,
            last_activity_at=row.last_activity_at,
        )


@strawberry.input(description="Names a session.")
class SessionIdInput:
    session_id: strawberry.ID = described("The session to act on.")


@strawberry.type(description="A session after a change.")
class SessionPayload:
    session: Session = described("The session as it is now.")
