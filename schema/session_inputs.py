"""The inputs that make, change and find sessions."""

from datetime import datetime
from typing import Any

import strawberry
from strawberry.scalars import JSON

from models import sessions as rows
from models.messages import MessageRole
from models.tools import ApprovalMode
from models.turns import TurnOutcome
from schema.common import ContextPairInput, pairs_of
from schema.fields import (
    described,
    given,
    optional,
)
from schema.participants import InvitationInput
from services import participants
from services.session_lists import SessionScope


@strawberry.input(description="Narrows a list of sessions. Every field that is given must match.")
class SessionFilter:
    kind: rows.SessionKind | None = optional(
        "The default is CHAT, or any kind with `parentId` or `rootId`."
    )
    parent_id: strawberry.ID | None = optional("Only the sub-agents of this session.")
    root_id: strawberry.ID | None = optional("Only this session and its sub-agents.")
    scope: SessionScope | None = optional("The default is ALL.")
    phase: rows.SessionPhase | None = optional("Only sessions in this phase.")
    work_mode: rows.WorkMode | None = optional("Only sessions in this work mode.")
    outcome: TurnOutcome | None = optional("Only those whose latest turn ended this way.")
    agent_id: strawberry.ID | None = optional("Only those with this agent.")
    subject_id: strawberry.ID | None = optional("Only those about this record.")
    search: str | None = optional(
        "Text in the title, or in the agent's or a participant's name. Up to 500 characters."
    )
    metadata: JSON | None = optional("Only those whose metadata contains this JSON.")
    include_archived: bool | None = described("List archived sessions too.", default=False)
    archived: bool | None = optional("True lists only archived sessions.")
    unread: bool | None = optional("True lists only unread sessions, and false only read ones.")

    def values(self) -> dict[str, Any]:
        values = given(self, without=("include_archived",))
        values["search"] = (self.search or "").strip() or None
        if values.get("archived") is None and not self.include_archived:
            values["archived"] = False
        return values


@strawberry.input
class _DetailsInput:
    title: str | None = optional("Up to 500 characters. Without one, the next message gives it.")
    purpose: str | None = optional("What the session is for, in up to 2,000 characters.")
    model: str | None = optional("A model for its turns, in place of the agent's.")
    approval_mode: ApprovalMode | None = optional(
        "AUTO lets writes run unasked. The default is ASK."
    )
    context: list[ContextPairInput] | None = optional("Up to 20 pairs, which replace any before.")
    metadata: JSON | None = optional("The client's own JSON, up to 16 KB. It replaces any before.")
    mode: rows.SessionMode | None = optional("The default is UNDECIDED.")
    work_mode: rows.WorkMode | None = optional(
        "The default is EXECUTE. ARCHITECT is for chats, and for those who make or edit agents."
    )
    is_space: bool | None = optional("Marks a shared session as a space.")

    def details(self) -> dict[str, Any]:
        details = given(self, without=("session_id", "archived", "messages", "invitations"))
        return details | ({"context": pairs_of(self.context)} if "context" in details else {})


@strawberry.input(description="A new, empty session.")
class CreateSessionInput(_DetailsInput):
    agent_id: strawberry.ID | None = optional("An active agent. Without one it is a general chat.")
    subject_id: strawberry.ID | None = optional("The record that it is about.")
    invitations: list[InvitationInput] | None = optional("Up to 999 people to share it with.")

    def invited(self) -> list[participants.Invitation]:
        return [each.invitation() for each in self.invitations or ()]


@strawberry.input(description="One message of a transcript from elsewhere.")
class ImportedMessageInput:
    role: MessageRole = described("Who wrote it.")
    text: str = described("Not blank, and up to a million characters.")
    created_at: datetime | None = optional("When it was written. The default is now.")


@strawberry.input(description="A new session with a transcript from elsewhere. No turn runs.")
class ImportSessionInput(CreateSessionInput):
    messages: list[ImportedMessageInput] = described("Up to 10,000 messages, oldest first.")


@strawberry.input(description="Changes to a session. An omitted field stays; null clears one.")
class UpdateSessionInput(_DetailsInput):
    session_id: strawberry.ID = described("The session to change.")
    archived: bool | None = optional("True archives it, and false restores it.")
    agent_id: strawberry.ID | None = optional(
        "Switches to this agent's newest version, while no turn runs and no approval is open."
    )
