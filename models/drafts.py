"""The text of a step that is still being written."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from sqlalchemy import Integer

from models.base import DOCUMENT, ID, Row, column, table_of
from models.parts import Channel

Piece = tuple[Channel, str]


@dataclass(slots=True)
class Draft:
    """Pieces of one step's text, from `offset` on."""

    session_id: str
    step_seq: int
    message_id: str
    offset: int = 0
    pieces: list[Piece] = field(default_factory=list)
    signal: Literal["draft"] = "draft"

    def since(self, offset: int) -> "Draft":
        return Draft(self.session_id, self.step_seq, self.message_id, offset, self.pieces[offset:])


def merged(pieces: list[Piece]) -> list[Piece]:
    """One piece for each run of the same channel."""
    runs = groupby(pieces, key=lambda piece: piece[0])
    return [(channel, "".join(text for _, text in run)) for channel, run in runs]


class SavedDraft(Row):
    """Saved every few seconds, only what is new, for a stop that finds the turn's owner dead."""

    session_id: str = column(ID, primary_key=True)
    step_seq: int = column(Integer, primary_key=True)
    offset: int = column(Integer, primary_key=True)
    message_id: str = column(ID)
    pieces: list[Piece] = column(DOCUMENT)


drafts = table_of(SavedDraft, "drafts")
