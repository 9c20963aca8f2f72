"""The field that says who is typing."""

import strawberry

from schema.context import Info, acting
from schema.fields import Input
from schema.presence import SetTypingInput, SetTypingPayload
from services import presence


@strawberry.type
class PresenceMutations:
    @strawberry.mutation(
        description="Shows the caller as typing for 6 seconds, or until they send a message. "
        "Repeat it every 3 seconds while they type. Nothing is stored."
    )
    async def set_typing(self, info: Info, input: Input[SetTypingInput]) -> SetTypingPayload:
        await presence.set_typing(*acting(info), input.session_id, input.typing)
        return SetTypingPayload(typing=input.typing)
