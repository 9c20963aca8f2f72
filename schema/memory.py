"""Memory pages."""

from dataclasses import asdict
from datetime import datetime

import strawberry

from models.memory import MemoryKind
from schema.fields import described
from services.memory.access import SeenPage

strawberry.enum(MemoryKind, description="What a memory page is about.")

SUBJECT = "The id of the workspace, of the caller's own member, or of an agent, routine or record."


@strawberry.type(description="Notes that agents with the `memory` grant start with.")
class MemoryPage:
    subject_id: strawberry.ID = described(SUBJECT)
    kind: MemoryKind = described("What its subject is.")
    title: str = described("Its subject's name.")
    text: str = described("Up to 4,000 characters. Each line ends with who added it, and when.")
    previous_text: str | None = described(
        "The page before a proposal last took lines out of it. An edit by hand clears it."
    )
    version: int = described("Raised by each change. 0 if it was never written.")
    updated_at: datetime | None = described("When it last changed, if it is stored.")
    can_edit: bool = described("Whether the caller may change it.")

    @staticmethod
    def of(page: SeenPage) -> "MemoryPage":
        shown = asdict(page)
        del shown["of_private_record"]
        return MemoryPage(**shown)


@strawberry.input(description="A page's new text.")
class UpdateMemoryPageInput:
    subject_id: strawberry.ID = described(SUBJECT)
    text: str = described("The whole page: 4,000 characters at most, once new lines are signed.")
    expected_version: int = described("Refuse with CONFLICT unless it is at this version.")


@strawberry.type(description="A memory page after a change.")
class MemoryPagePayload:
    page: MemoryPage = described("The page as it is now.")
