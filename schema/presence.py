"""Who is in a session now, and who is typing."""

import strawberry

from models import presence as plain
from schema.fields import described


@strawberry.type(description="One person's state in a session. Upsert it by `memberId`.")
class Presence:
    member_id: strawberry.ID = described("Who it is.")
    name: str = described("The name to show.")
    here: bool = described("Whether they have a `presenceChanged` subscription open.")
    typing: bool = described("Whether they are typing. If neither holds, drop them.")


@strawberry.type(description="Everyone who is in a session, or those whose state has changed.")
class PresenceChange:
    rendered: strawberry.Private[dict[object, bytes]]  # by selection, for all who share one
    reset: bool = described("True in the first frame: drop whatever you held before.")
    people: list[Presence] = described("At most the session's 1,000 participants.")

    @staticmethod
    def of(change: plain.PresenceChange) -> "PresenceChange":
        if change.view is None:
            people = [
                Presence(
                    member_id=strawberry.ID(each.member_id),
                    name=each.name,
                    here=each.here,
                    typing=each.typing,
                )
                for each in change.people
            ]
            change.view = PresenceChange(rendered={}, reset=change.reset, people=people)
        view: PresenceChange = change.view
        return view


@strawberry.input(description="Says that the caller is typing, or has stopped.")
class SetTypingInput:
    session_id: strawberry.ID = described("A session in which the caller has POST or ASK.")
    typing: bool = described("False says that they have stopped.", default=True)


@strawberry.type(description="The caller's state afterwards.")
class SetTypingPayload:
    typing: bool = described("Whether they now show as typing.")
