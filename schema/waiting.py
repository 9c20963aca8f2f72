"""The fields of everything that a call waits for."""

from typing import Any

import strawberry

from models.waits import Wait, WaitKind
from schema.context import Info
from schema.fields import described
from schema.members import Member
from schema.tools import ToolCall
from services.waits import Waiting


@strawberry.type
class Awaited:
    row: strawberry.Private[Wait]
    seq: int = described("The event that last changed it. Of two copies, keep the higher.")
    tool_call: ToolCall = described("The call that waits.")

    @strawberry.field(description="The only person who can answer it.")
    async def decider(self, info: Info) -> Member | None:
        return await Member.load(info, self.row.decider_id)


def awaited_fields(waiting: Waiting) -> dict[str, Any]:
    wait = waiting.wait
    call = ToolCall.of(waiting.call, wait.decider_id if wait.kind == WaitKind.BROWSER else None)
    return {"row": wait, "id": wait.id, "seq": wait.seq, "tool_call": call}
