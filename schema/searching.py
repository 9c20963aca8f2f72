"""What a search of messages takes and finds."""

import strawberry

from schema.context import Info
from schema.fields import described, optional, or_none
from schema.messages import Message
from schema.sessions import Session
from services.errors import not_found
from services.search.finding import Hit, Where
from services.session_lists import sessions_by_id


@strawberry.input(description="Where to search. The default is the caller's unarchived chats.")
class MessageSearchFilter:
    session_id: strawberry.ID | None = optional("Only this session, of any kind, even if archived.")
    include_archived: bool | None = described("Search archived sessions too.", default=False)
    include_runs: bool | None = described("Search the sessions of runs too.", default=False)
    include_sub_agents: bool | None = described("Search those of sub-agents too.", default=False)

    def where(self) -> Where:
        return Where(
            session_id=or_none(self.session_id),
            archived=bool(self.include_archived),
            runs=bool(self.include_runs),
            sub_agents=bool(self.include_sub_agents),
        )


@strawberry.type(description="A stretch of a snippet.")
class SnippetPart:
    text: str = described("Exactly as in the message, with no markup added.")
    is_match: bool = described("Whether to highlight it.")


@strawberry.type(description="Up to 200 characters of a message, around its first match.")
class Snippet:
    parts: list[SnippetPart] = described("Its text, in order.")
    cut_before: bool = described("Whether the message has text before it.")
    cut_after: bool = described("Whether the message has text after it.")


@strawberry.type(description="A message that a search found.")
class MessageHit:
    message: Message = described("The message as it is now.")
    snippet: Snippet = described("What to show of it.")

    @strawberry.field(description="The session that it is in.")
    async def session(self, info: Info) -> Session:
        row = await info.context.one(sessions_by_id, self.message.row.session_id)
        if row is None:
            raise not_found("session")
        return Session.of(row)

    @staticmethod
    def of(hit: Hit) -> "MessageHit":
        found = hit.snippet
        parts = [SnippetPart(text=text, is_match=is_match) for text, is_match in found.parts]
        snippet = Snippet(parts=parts, cut_before=found.cut_before, cut_after=found.cut_after)
        return MessageHit(message=Message.of(hit.message), snippet=snippet)
