"""Everything that travels between processes."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from models.drafts import Draft
from models.events import Changes


@dataclass(frozen=True, slots=True)
class DraftWanted:
    """Asks the owner of a session's turn for its draft so far, and for all that follows."""

    session_id: str
    process_id: str
    signal: Literal["draft_wanted"] = "draft_wanted"


@dataclass(frozen=True, slots=True)
class AccessChanged:
    signal: Literal["access_changed"] = "access_changed"


Signal = Annotated[Changes | Draft | DraftWanted | AccessChanged, Field(discriminator="signal")]
