"""Shares and saves the drafts that this process is writing."""

from collections.abc import Callable
from dataclasses import replace

import msgspec
from pydantic_core import to_json
from sqlalchemy import Integer, bindparam, select
from sqlalchemy.dialects.postgresql import insert

from infra.bus import Bus
from infra.database import Queries, Statement, as_record, as_row
from models.base import rows_from_json
from models.drafts import Draft, SavedDraft, drafts, merged
from models.parts import Channel, Part, ReasoningPart, TextPart
from models.sessions import Session
from models.signals import DraftWanted
from services.access import ONE_ID

SAVE_SECONDS = 2

_INSERT = insert(drafts).from_select(drafts.c.keys(), select(rows_from_json(drafts)))
_SAVE = Statement(  # a save whose answer was lost is made again, with more in it
    _INSERT.on_conflict_do_update(drafts.primary_key, set_={"pieces": _INSERT.excluded.pieces}),
    as_record,
)
_SAVED = Statement(
    select(drafts)
    .where(drafts.c.session_id == ONE_ID, drafts.c.step_seq == bindparam("step", type_=Integer))
    .order_by(drafts.c.offset),
    as_row(SavedDraft),
)


class DraftWriter:
    """One turn's text. It reaches another process only once that has asked for it."""

    def __init__(self, bus: Bus, may_publish: Callable[[], bool]) -> None:
        self._bus = bus
        self._may_publish = may_publish
        self._processes: set[str] = set()
        self._published = 0
        self.draft: Draft | None = None
        self.saved = 0

    def begin_step(self, session: Session, message_id: str) -> None:
        self.draft = Draft(session.id, session.step_seq, message_id)
        self._published = self.saved = 0

    def add(self, channel: Channel, text: str) -> None:
        assert self.draft is not None
        self.draft.pieces.append((channel, text))
        if self._may_publish():
            news = self.draft.since(self._published)
            self._published = len(self.draft.pieces)
            self._bus.deliver(news)
            for process_id in self._processes:
                self._bus.send(news, to=process_id)

    def share(self, process_id: str) -> None:
        local = process_id == self._bus.process_id
        if not local:
            self._processes.add(process_id)
        if self.draft and self.draft.pieces and self._may_publish():
            whole = self.draft.since(0)
            if local:
                self._bus.deliver(whole)
            else:
                self._bus.send(whole, to=process_id)


class Drafts:
    def __init__(self, bus: Bus, db: Queries) -> None:
        self._bus = bus
        self._db = db
        self.writers: dict[str, DraftWriter] = {}  # by session
        bus.on(DraftWanted, self._share)

    def ask(self, session_id: str) -> None:
        """Have the draft in flight published here, whichever process writes it."""
        wanted = DraftWanted(session_id, self._bus.process_id)
        if session_id in self.writers:
            self._share(wanted)
        else:
            self._bus.send(wanted)

    async def save(self) -> None:
        """Save what is new in every draft, in one statement."""
        unsaved = [
            (writer, draft, draft.since(writer.saved))
            for writer in self.writers.values()
            if (draft := writer.draft) and len(draft.pieces) > writer.saved
        ]
        if unsaved:
            rows = [replace(news, pieces=merged(news.pieces)) for _, _, news in unsaved]
            await self._db.all(_SAVE, drafts_json=msgspec.Raw(to_json(rows)))
        for writer, draft, news in unsaved:
            if writer.draft is draft:
                writer.saved += len(news.pieces)

    def _share(self, wanted: DraftWanted) -> None:
        if writer := self.writers.get(wanted.session_id):
            writer.share(wanted.process_id)


async def saved_draft(db: Queries, session: Session) -> tuple[str, list[Part]] | None:
    """The message id and parts saved for the session's step in flight."""
    rows = await db.all(_SAVED, wanted=session.id, step=session.step_seq)
    if not rows:
        return None
    pieces = merged([piece for row in rows for piece in row.pieces])
    return rows[0].message_id, [
        TextPart(text) if channel == "text" else ReasoningPart(text) for channel, text in pieces
    ]
