"""Inputs and results of edits, amendments, forks and asides."""

import strawberry

from models.messages import FinishReason
from schema.fields import described, optional
from schema.messages import Message
from schema.sessions import Session
from services.ports import Exchange

_TEXT = "Up to a million characters, and not blank unless the message has files, which stay."
_QUESTION = "Not blank, and up to 100,000 characters."


@strawberry.input(description="A message to replace, with all that follows it.")
class EditMessageInput:
    message_id: strawberry.ID = described("One of the caller's, in a chat of theirs.")
    text: str = described(_TEXT)
    client_message_id: str | None = optional(
        "A new id of your own for the new message, up to 256 characters. It makes a retry safe."
    )


@strawberry.input(description="A message to rewrite in place.")
class AmendMessageInput:
    message_id: strawberry.ID = described("One of the caller's, with no reply after it.")
    text: str = described(_TEXT)


@strawberry.type(description="A message that has been rewritten.")
class AmendMessagePayload:
    message: Message = described("The message as it is now.")
    session: Session = described("Its session.")


@strawberry.input(description="An aside's question, with the answer that it got.")
class AsideExchangeInput:
    question: str = described(_QUESTION)
    answer: str = described("Up to 100,000 characters.")

    def exchange(self) -> Exchange:
        return Exchange(self.question, self.answer)


@strawberry.input(description="A chat to copy.")
class ForkSessionInput:
    session_id: strawberry.ID = described("A chat that the caller started.")
    at_message_id: strawberry.ID | None = optional("The last message to copy. Omit it for all.")
    idempotency_key: str | None = optional(
        "Your own unique key, up to 256 characters. A repeat returns the same fork."
    )
    aside: AsideExchangeInput | None = optional("Becomes the fork's last two messages.")


@strawberry.input(description="A question about a conversation.")
class AsideInput:
    session_id: strawberry.ID = described("A session that the caller started.")
    question: str = described(_QUESTION)
    earlier: list[AsideExchangeInput] | None = optional("Up to 20 exchanges, oldest first.")


@strawberry.type(description="More of an aside's answer.")
class AsideDelta:
    rendered: strawberry.Private[dict[object, bytes]]
    text: str = described("What to append. Empty in the last frame.")
    finish_reason: FinishReason | None = described(
        "Only in the last frame: STOP, or LENGTH if the answer was cut at 4,000 tokens."
    )
