"""Messages, their parts, and the turns that they belong to."""

from datetime import datetime
from typing import Annotated

import strawberry

from models import messages as rows
from models import turns as turn_rows
from models.parts import text_of
from schema.common import Connection, ContextPair, Node, Usage
from schema.context import Info, acting
from schema.fields import described
from schema.files import FilePart
from schema.members import Member
from schema.participants import AgentPart, ModePart, ParticipantsPart, members_of, present_change
from schema.subjects import PickedField, SubjectPart, picked_fields
from schema.tools import ToolCall
from services import messages

strawberry.enum(rows.MessageRole, description="Who wrote a message.")
strawberry.enum(
    rows.FinishReason,
    description="Why a model stopped writing: it was done (STOP), reached its output limit "
    "(LENGTH), declined (REFUSED), or was cut short by a stop or a failure (INTERRUPTED).",
)
strawberry.enum(
    rows.Screening,
    description="What the utility model made of a message. SUSPICIOUS looks like a prompt "
    "injection. UNCHECKED has no verdict: the model failed, a budget was spent, it is too long, "
    "or it has files.",
)
strawberry.enum(turn_rows.TurnOutcome, description="How a turn ended.")


@strawberry.type(description="Text meant for the reader.")
class TextPart:
    text: str = described("The text, exactly as written. Models often write Markdown.")


@strawberry.type(description="A model's thinking, as far as its provider shows it.")
class ReasoningPart:
    text: str = described("The thinking, or a summary of it.")


MessagePart = Annotated[
    TextPart
    | ReasoningPart
    | FilePart
    | ToolCall
    | ParticipantsPart
    | ModePart
    | AgentPart
    | SubjectPart,
    strawberry.union("MessagePart", description="A piece of a message. More kinds will be added."),
]


@strawberry.type(
    description="A person's message, a step of the agent's, or a change to the session."
)
class Message(Node):
    row: strawberry.Private[rows.Message]
    seq: int = described("The event that last changed it. Of two copies, keep the higher.")
    position: int | None = described("Its place in the transcript. Null while queued, then fixed.")
    role: rows.MessageRole = described("Who wrote it.")
    text: str = described("Its text parts, joined.")
    client_message_id: str | None = described("The id that its sender gave it.")
    model: str | None = described("The model that wrote it, or that its sender asked for.")
    finish_reason: rows.FinishReason | None = described("Set on what a model wrote here.")
    is_post: bool = described("Whether it was said to people, and so woke no agent.")
    screening: rows.Screening | None = described(
        "Null unless someone other than the owner wrote it, with screening on. A verdict leaves "
        "`seq` as it is, and only SUSPICIOUS is announced, by a `Notice`."
    )
    speaker: str | None = described(
        "Who said it, by name, in an imported message or a linked thread's, with no `author`."
    )
    from_thread: bool = described(
        "Whether it came from a linked thread, as in Slack. Its `text` is then what the model "
        "reads, with the event as one line of JSON in `<user_data>`."
    )
    from_aside: bool = described("Whether a fork took it from an aside.")
    amended_at: datetime | None = described("When its author last rewrote it in place.")
    removed: bool = described("Whether it has been withdrawn. Lists leave such messages out.")
    created_at: datetime = described("When it was sent, or its step ended.")

    @strawberry.field(description="Its parts, in the order in which they were written.")
    def parts(self) -> list[MessagePart]:
        calls = {call.id: call for call in self.row.calls}
        parts: list[MessagePart] = []
        for part in self.row.parts:
            if part.type == "tool_call":
                parts.append(ToolCall.of(calls[part.call_id]))
            elif part.type == "change":
                parts.append(present_change(part))
            elif part.type == "file":
                parts.append(FilePart.of(part))
            elif part.text:
                parts.append((TextPart if part.type == "text" else ReasoningPart)(text=part.text))
        return parts

    @strawberry.field(description="The context that was sent with it.")
    def context(self) -> list[ContextPair]:
        return ContextPair.of(self.row.context)

    @strawberry.field(
        description="Who sent it, or made the change. Null for the agent's, the server's and a "
        "linked thread's."
    )
    async def author(self, info: Info) -> Member | None:
        return await Member.load(info, None if self.row.link_id else self.row.author_id)

    @strawberry.field(description="The participants whom it mentions.")
    async def mentions(self, info: Info) -> list[Member]:
        return await members_of(info, self.row.mention_ids)

    @strawberry.field(
        description="The fields that it points at, 5 at most, of records that the caller can see."
    )
    async def picks(self, info: Info) -> list[PickedField]:
        return await picked_fields(info, self.row.picks or [])

    @strawberry.field(description="The turn that read or wrote it, if one did.")
    async def turn(self, info: Info) -> "Turn | None":
        row = await info.context.one(messages.turns_by_id, self.row.turn_id)
        return Turn.of(row) if row else None

    @staticmethod
    def of(row: rows.Message) -> "Message":
        return Message(
            row=row,
            id=strawberry.ID(row.id),
            seq=max([row.seq, *(call.seq for call in row.calls)]) if row.calls else row.seq,
            position=row.position,
            role=row.role,
            text=text_of(row.parts),
            client_message_id=row.client_message_id,
            model=row.model,
            finish_reason=row.finish_reason,
            is_post=row.is_post,
            screening=row.screening,
            speaker=None if row.author_id and not row.link_id else row.speaker,
            from_thread=row.link_id is not None,
            from_aside=row.from_aside,
            amended_at=row.amended_at,
            removed=row.removed_at is not None,
            created_at=row.created_at,
        )


@strawberry.type(description="One page of a transcript, oldest first.")
class MessageConnection(Connection[Message]):
    after_seq: int = described(
        "The last event that this page reflects. Give the newest page's to `sessionEvents`."
    )


@strawberry.type(description="Why a turn or a run failed.")
class Failure:
    code: str = described("Stable, such as PROVIDER_RATE_LIMITED.")
    message: str = described("The reason, in the provider's words where it gave one.")
    retryable: bool = described("Whether the same request may work later.")

    @staticmethod
    def of(error: turn_rows.Failure | None) -> "Failure | None":
        if error is None:
            return None
        return Failure(code=error.code, message=error.message, retryable=error.retryable)


@strawberry.type(description="The agent's work on the messages that were waiting for it.")
class Turn(Node):
    row: strawberry.Private[turn_rows.Turn]
    outcome: turn_rows.TurnOutcome | None = described("Null while it runs.")
    attempt: int = described("1, and one more each time a server resumes it.")
    created_at: datetime = described("When it started.")
    ended_at: datetime | None = described("When it ended.")

    @strawberry.field(description="Set when it has FAILED.")
    def error(self) -> Failure | None:
        return Failure.of(self.row.error)

    @strawberry.field(description="The total of its model calls, failed ones included.")
    def usage(self) -> Usage:
        return Usage.of(self.row.usage)

    @strawberry.field(description="The text of its last assistant message, or an empty string.")
    async def text(self, info: Info) -> str:
        for message in reversed(await self._messages(info)):
            if message.role == rows.MessageRole.ASSISTANT:
                return message.text
        return ""

    @strawberry.field(description="The messages that it read and wrote, in order.")
    async def messages(self, info: Info) -> list[Message]:
        return await self._messages(info)

    async def _messages(self, info: Info) -> list[Message]:
        """Presented once for each turn, however often an operation reaches it."""

        async def fetch(ids: list[str]) -> dict[str, list[Message]]:
            found: dict[str, list[Message]] = {turn_id: [] for turn_id in ids}
            for row in await messages.messages_of_turns(*acting(info), ids):
                found[row.turn_id or ""].append(Message.of(row))
            return found

        return await info.context.load("turn messages", fetch, self.id) or []

    @staticmethod
    def of(row: turn_rows.Turn) -> "Turn":
        return Turn(
            row=row,
            id=strawberry.ID(row.id),
            outcome=row.outcome,
            attempt=row.attempt,
            created_at=row.created_at,
            ended_at=row.ended_at,
        )
