"""Fields for those who oversee a workspace."""

from collections.abc import Callable
from typing import Annotated, Any

import strawberry

from schema.audit import AuditEntry, AuditFilter, SessionSummary
from schema.common import Connection, Node
from schema.context import Fetch, Info, acting
from schema.fields import DEFAULT_PAGE_SIZE, After, First, about, given, or_none, page_size
from schema.messages import Message, MessageConnection
from services.audit import log, sessions

NODES: dict[str, tuple[Fetch[Any], Callable[[Any], Node]]] = {
    "aud": (log.entries_by_id, AuditEntry.of)
}


@strawberry.type
class AuditQueries:
    @strawberry.field(description="The workspace's audit log, newest first. Needs `audit`.")
    async def audit_log(
        self,
        info: Info,
        filter: Annotated[AuditFilter | None, about("Which entries.")] = strawberry.UNSET,
        first: First = DEFAULT_PAGE_SIZE,
        after: After = strawberry.UNSET,
    ) -> Connection[AuditEntry]:
        filters = given(filter) if filter else {}
        page = await log.list_entries(*acting(info), filters, page_size(first), or_none(after))
        return Connection(page=page, present=AuditEntry.of)

    @strawberry.field(
        description="The transcript of any session of the workspace, paged backwards from its "
        "end, or null if there is no such session. Needs `audit`. Each read is logged."
    )
    async def audit_transcript(
        self,
        info: Info,
        session_id: Annotated[strawberry.ID, about("The session to read.")],
        last: First = DEFAULT_PAGE_SIZE,
        before: Annotated[
            str | None, about("The `startCursor` of the page after.")
        ] = strawberry.UNSET,
    ) -> MessageConnection | None:
        found = await sessions.read_transcript(
            *acting(info), session_id, page_size(last), or_none(before)
        )
        if found is None:
            return None
        return MessageConnection(page=found.page, present=Message.of, after_seq=found.after_seq)

    @strawberry.field(
        description="Everyone's sessions without their content, newest first. Needs `usage:read`."
    )
    async def session_summaries(
        self,
        info: Info,
        member_id: Annotated[
            strawberry.ID | None, about("Only those that this member owns.")
        ] = strawberry.UNSET,
        agent_id: Annotated[
            strawberry.ID | None, about("Only those of this agent, or of this routine.")
        ] = strawberry.UNSET,
        first: First = DEFAULT_PAGE_SIZE,
        after: After = strawberry.UNSET,
    ) -> Connection[SessionSummary]:
        page = await sessions.list_summaries(
            *acting(info), or_none(member_id), or_none(agent_id), page_size(first), or_none(after)
        )
        return Connection(page=page, present=SessionSummary.of)
