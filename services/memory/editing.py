"""Changing a page, whether by hand or for a proposal."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries
from infra.words import words_of
from models.agents import Definition
from models.base import now
from models.memory import MemoryKind, MemoryPage, memory_pages
from models.people import MemberStatus, members
from models.records import records
from services import definition_locks
from services.access import Caller
from services.context import Context
from services.errors import Code, Refusal, not_found, too_large
from services.memory.access import SeenPage, kind_of, pages_of
from services.memory.lines import MAX_PAGE_CHARACTERS, edited
from services.takeover import take_over

_NEEDS = {
    MemoryKind.WORKSPACE: "Changing the workspace's page needs `definitions:create`.",
    MemoryKind.DEFINITION: "Only those who can edit an agent or a routine can change its page.",
    MemoryKind.RECORD: "Changing a record's page needs `records:write`.",
}


@dataclass(frozen=True, slots=True)
class Locked:
    tx: Queries
    page: MemoryPage
    definition: Definition | None

    async def store(self, text: str, by: Caller | None) -> None:
        """`by` is the one whose words these are, unless they are a run's own."""
        page = self.page
        page.text, page.version, page.updated_at = text, page.version + 1, now()
        (page.words,) = words_of([text])
        if by and self.definition:
            await take_over(self.tx, by, self.definition)
            page.editor_id, page.edited_at = by.member_id, page.updated_at
        its_row = update(memory_pages).where(memory_pages.c.subject_id == page.subject_id)
        await self.tx.run(its_row.values(page.model_dump(exclude={"subject_id", "record_id"})))


async def editable_page(db: Queries, caller: Caller, subject_id: str) -> SeenPage:
    if not (found := await pages_of(db, caller, [subject_id])):
        raise not_found("memory page")
    if not found[0].can_edit:
        raise Refusal(Code.FORBIDDEN, _NEEDS[found[0].kind])
    return found[0]


@asynccontextmanager
async def locking(ctx: Context, caller: Caller, subject_id: str) -> AsyncIterator[Locked]:
    """The subject is locked first, so that no page is made for one that is being deleted."""
    kind, definition = kind_of(subject_id), None
    of_definition = kind == MemoryKind.DEFINITION
    async with (
        definition_locks.saving(ctx, caller) if of_definition else ctx.db.transaction() as tx
    ):
        await editable_page(tx, caller, subject_id)
        blank = MemoryPage(subject_id=subject_id, workspace_id=caller.workspace_id)
        if of_definition:
            definition = await definition_locks.lock_for_upkeep(tx, caller, subject_id)
        elif kind != MemoryKind.WORKSPACE:
            subject = select(members.c.id).where(
                members.c.id == subject_id, members.c.status != MemberStatus.REMOVED
            )
            if kind == MemoryKind.RECORD:
                blank.record_id = subject_id
                subject = select(records.c.id).where(records.c.id == subject_id)
            if not await tx.run(subject.with_for_update(read=True)):
                raise not_found("memory page")
        await tx.run(insert(memory_pages).values(blank.model_dump()).on_conflict_do_nothing())
        its_row = select(memory_pages).where(memory_pages.c.subject_id == subject_id)
        (row,) = await tx.run(its_row.with_for_update())
        yield Locked(tx, MemoryPage(**row), definition)


async def update_page(
    ctx: Context, caller: Caller, subject_id: str, text: str, expected_version: int
) -> SeenPage:
    if len(text.replace("\r\n", "\n")) > MAX_PAGE_CHARACTERS:
        raise too_large("text", f"{MAX_PAGE_CHARACTERS:,} characters")
    async with locking(ctx, caller, subject_id) as locked:
        page = locked.page
        if expected_version != page.version:
            message = f"It is at version {page.version} now. Read it again, then save."
            raise Refusal(Code.CONFLICT, message, field="expectedVersion")
        text = edited(page.text, text, caller.member.name if caller.member else "API", now().date())
        if len(text) > MAX_PAGE_CHARACTERS:
            limit = f"{MAX_PAGE_CHARACTERS:,} characters, and has {len(text):,} once it is signed"
            raise too_large("text", limit)
        if text != page.text:
            page.previous_text = None  # or a line that a person takes out could still be read
            await locked.store(text, caller)
        return await editable_page(locked.tx, caller, subject_id)
