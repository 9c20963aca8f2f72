"""Removes every row of a deleted workspace. The tables come from the metadata."""

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    LargeBinary,
    Table,
    Text,
    any_,
    cast,
    column,
    delete,
    exists,
    func,
    literal,
    literal_column,
    select,
    table,
    update,
)
from sqlalchemy.types import UserDefinedType

from infra.database import Database, Queries
from models.base import now
from models.files import FileState, files
from models.people import keyring, workspaces
from models.turns import workers
from services.administering import lock_workspace

ROWS_AT_ONCE = 2000

_OF_NO_WORKSPACE = (keyring, workers, workspaces)
_JOBS = table("pgqueuer", column("payload", LargeBinary))
_START = (0, 0)


class _Place(UserDefinedType[tuple[int, int]]):
    """Where a row lies in its table: a page, and a slot in it."""

    cache_ok = True

    def get_col_spec(self, **_: object) -> str:
        return "tid"


_PLACE = literal_column("ctid", _Place())


def rows_of(workspace_id: str) -> list[tuple[Table, ColumnElement[bool]]]:
    """Each table with the condition on its rows, those that point to others first."""
    tables = [t for t in reversed(workspaces.metadata.sorted_tables) if t not in _OF_NO_WORKSPACE]
    direct = [each for each in tables if "workspace_id" in each.c]
    return [
        *((t, _through_parent(t, direct, workspace_id)) for t in tables if t not in direct),
        *((t, t.c.workspace_id == workspace_id) for t in direct),
    ]


def _through_parent(child: Table, parents: list[Table], workspace_id: str) -> ColumnElement[bool]:
    """By a foreign key, or by a name: `session_id` points to `sessions`."""
    for pointer in child.c:
        for parent in parents:
            named = parent.name == pointer.name.removesuffix("_id") + "s"
            if (
                not pointer.nullable
                and "id" in parent.c
                and (named or pointer.references(parent.c.id))
            ):
                return pointer.in_(select(parent.c.id).where(parent.c.workspace_id == workspace_id))
    raise LookupError(f"Nothing says which workspace a row of `{child.name}` belongs to.")


async def purge(db: Database, workspace_id: str) -> None:
    """Goes round until nothing is found, since deleting runs writes to their totals."""
    tables = [each for each in rows_of(workspace_id) if each[0] is not files]
    while sum([await _empty(db, workspace_id, *each) for each in tables]):
        pass
    # The sweep removes a file's objects before its row. Until then, the workspace is purged again.
    theirs = files.c.workspace_id == workspace_id
    ready = update(files).where(theirs, files.c.state == FileState.READY)
    await db.run(ready.values(state=FileState.LEAVING, check_at=now()))
    await db.run(delete(workspaces).where(workspaces.c.id == workspace_id, ~exists().where(theirs)))


async def _empty(db: Database, workspace_id: str, rows: Table, theirs: ColumnElement[bool]) -> int:
    """Few tables have an index by workspace, so a batch reads on from where the last one ended."""
    count, after = 0, _START
    while True:
        onwards = cast(literal(after, _Place()), _Place()) < _PLACE
        some = select(_PLACE).select_from(rows).where(theirs, onwards).limit(ROWS_AT_ONCE)
        batch = delete(rows).where(
            any_(func.array(some.correlate(None).scalar_subquery())) == _PLACE
        )
        ids = [rows.c.id] if "id" in rows.c else []
        async with db.transaction() as tx:
            await lock_workspace(tx, workspace_id)  # or two processes would pick the same rows
            gone = await tx.run(batch.returning(_PLACE, *ids))
            if gone and ids:
                await _drop_jobs(tx, [str(row["id"]) for row in gone])
        if not gone and after == _START:
            return count
        count += len(gone)
        after = max((row["ctid"] for row in gone), default=_START)


async def _drop_jobs(tx: Queries, ids: list[str]) -> None:
    """A job's first id is its subject. Without that row it would fail, and be tried for ever."""
    subject = func.substring(func.encode(_JOBS.c.payload, "escape"), "[a-z]+_[0-9a-f]{26}")
    await tx.run(delete(_JOBS).where(subject == any_(literal(ids, ARRAY(Text)))))
