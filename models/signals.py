"""Everything that travels between processes."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from models.drafts import Draft
from models.events import Changes
from models.presence import Marks, MarksWanted


@dataclass(frozen=True, slots=True)
class DraftWanted:
    """Asks the owner of a session's turn for its draft so far, and for all that follows."""

    session_id: str
    process_id: str
    signal: Literal["draft_wanted"] = "draft_wanted"


@dataclass(frozen=True, slots=True)
class AccessChanged:
    signal: Literal["access_changed"] = "access_changed"


@dataclass(frozen=True, slots=True)
class Changed:
    """Says only that something under a topic is worth reading again."""

    topic: str
    signal: Literal["changed"] = "changed"


def inbox_topic(member_id: str | None) -> str:
    return f"inbox:{member_id}"


def activity_topic(workspace_id: str) -> str:
    return f"activity:{workspace_id}"


Signal = Annotated[
    Changes | Changed | Draft | DraftWanted | AccessChanged | Marks | MarksWanted,
    Field(discriminator="signal"),
]
