"""Deletes the records and documents that only a removed member could see."""

from sqlalchemy import delete, select

from infra.database import Database
from models.agents import Visibility
from models.documents import documents
from models.people import members
from models.records import object_types, record_changes, records

ROWS_AT_ONCE = 2000


async def drop_private_rows(db: Database, member_id: str) -> None:
    """Nobody could ever change them, so they would also hold up changes to their types."""
    home = select(members.c.workspace_id).where(members.c.id == member_id).scalar_subquery()
    types = select(object_types.c.id).where(object_types.c.workspace_id == home)
    for table in (records, record_changes, documents):
        ours = table.c.type_id.in_(types) if "type_id" in table.c else table.c.workspace_id == home
        theirs = select(table.c.id).where(
            ours, table.c.owner_id == member_id, table.c.visibility == Visibility.PRIVATE
        )
        some = delete(table).where(table.c.id.in_(theirs.limit(ROWS_AT_ONCE).correlate(None)))
        count = ROWS_AT_ONCE
        while count == ROWS_AT_ONCE:
            async with db.transaction() as tx:
                await tx.run(types.order_by(object_types.c.id).with_for_update(read=True))
                count = len(await tx.run(some.returning(table.c.id)))
