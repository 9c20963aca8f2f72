"""Inputs and results of sending and stopping."""

import strawberry

from models.tools import BrowserTool
from schema.common import ContextPairInput, pairs_of
from schema.fields import described, given, optional
from schema.messages import Message, Turn
from schema.sessions import Session
from schema.subjects import PickInput
from schema.tools import BrowserToolInput
from services.sending import Outgoing, WhenBusy
from services.stopping import StopOutcome

strawberry.enum(
    WhenBusy,
    description="What a message does while a turn runs: waits for its next step or the next "
    "turn (QUEUE), is "
    "refused with TURN_IN_PROGRESS (REJECT), or stops that turn and is answered next (INTERRUPT).",
)
strawberry.enum(
    StopOutcome,
    description="What a stop did: cancelled a turn (STOPPED), took back a queued message "
    "(WITHDRAWN), or nothing (NO_ACTIVE_TURN).",
)


@strawberry.input(description="A message to the agent, or to the people in a session.")
class SendMessageInput:
    session_id: strawberry.ID | None = optional("Omit it to start a session.")
    agent_id: strawberry.ID | None = optional("The agent of a new session.")
    text: str = described("Up to a million characters. Blank only with a file.")
    file_ids: list[strawberry.ID] | None = optional(
        "Up to 10 files: your uploads to `POST /files`, or others that you can see."
    )
    client_message_id: str | None = optional(
        "Your own unique id, up to 256 characters. Sending it again stores nothing new, "
        "so a retry is safe."
    )
    when_busy: WhenBusy | None = described("What to do if a turn runs.", default=WhenBusy.QUEUE)
    timezone: str | None = optional("An IANA zone. An unknown one is ignored.")
    model: str | None = optional("A model for this turn. A general chat saves it as your default.")
    context: list[ContextPairInput] | None = optional(
        "Up to 20 pairs, which override the session's for this message."
    )
    browser_tools: list[BrowserToolInput] | None = optional(
        "Up to 20 tools that this client runs. They are on offer until the next message is read."
    )
    client_id: str | None = optional(
        "Names this client, such as a tab. Required with its tools. Up to 256 characters."
    )
    ask: bool | None = optional("In a DISCUSSION, true wakes the agent. Anything else is a post.")
    mentions: list[strawberry.ID] | None = optional("Up to 100 participants, who are notified.")
    open_record_id: strawberry.ID | None = optional(
        "The record on the sender's screen, which may become the session's subject. One that they "
        "cannot see is ignored."
    )
    picks: list[PickInput] | None = optional("Up to 5 fields to point the agent at. Not in a post.")

    def outgoing(self) -> Outgoing:
        fields = {name: value for name, value in given(self).items() if value is not None}
        fields["context"] = pairs_of(self.context)
        fields["picks"] = [each.picking() for each in self.picks or ()]
        client_id = fields.pop("client_id", "")
        fields["browser_tools"] = [
            BrowserTool(**vars(tool), client_id=client_id) for tool in self.browser_tools or ()
        ]
        return Outgoing(**fields)


@strawberry.type(description="A message that has been stored.")
class SendMessagePayload:
    message: Message = described("The message as it is now.")
    session: Session = described("Its session.")
    after_seq: int = described("Give it to `sessionEvents` to see this message and all after it.")


@strawberry.type(description="A turn and its session.")
class TurnPayload:
    turn: Turn = described("The turn. Check its `outcome`: a failed turn is not a GraphQL error.")
    session: Session = described("Its session.")


@strawberry.input(description="Names a turn.")
class TurnIdInput:
    turn_id: strawberry.ID = described("The turn to act on.")


@strawberry.input(description="What to stop. With neither id, it is the latest turn.")
class StopSessionInput:
    session_id: strawberry.ID = described("The session.")
    turn_id: strawberry.ID | None = optional("Stop only if this turn runs.")
    client_message_id: str | None = optional(
        "Withdraw this message of yours, or stop the turn that has read it."
    )


@strawberry.type(description="The result of a stop, once the turn has ended.")
class StopSessionPayload:
    outcome: StopOutcome = described("What the stop did.")
    session: Session = described("The session afterwards.")
