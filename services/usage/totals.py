"""Moves new calls into the totals by day, and reads both together."""

from typing import Any

from sqlalchemy import (
    ColumnElement,
    Subquery,
    any_,
    delete,
    func,
    literal_column,
    select,
    tuple_,
    union_all,
)
from sqlalchemy.dialects.postgresql import insert

from infra.database import Database, Statement
from models.usage import ALL, MEASURES, usage_days, usage_pending

FOLD_SECONDS = 1
CALLS_AT_ONCE = 2000
_COLUMNS = ("member_id", "day", "model", "definition_id", *MEASURES)


def _folding() -> Statement[int]:
    """Rows are taken in the order of their key, so that several processes cannot deadlock."""
    place: ColumnElement[Any] = literal_column("ctid")
    free = select(place).select_from(usage_pending).limit(CALLS_AT_ONCE)
    places = func.array(free.with_for_update(skip_locked=True).correlate(None).scalar_subquery())
    taken = delete(usage_pending).where(place == any_(places)).returning(usage_pending).cte()
    call = taken.c
    keys = {
        "workspace_id": call.workspace_id,
        "split": call.model.is_not(None),
        "day": call.day,
        **{
            name: func.coalesce(call[name], ALL) for name in ("member_id", "model", "definition_id")
        },
    }
    grains = func.cube(call.member_id, tuple_(call.model, call.definition_id))
    sums = (
        select(*keys.values(), *(func.sum(call[name]) for name in MEASURES))
        .group_by(call.workspace_id, call.day, grains)
        .order_by(*keys.values())
    )
    adding = insert(usage_days).from_select([*keys, *MEASURES], sums)
    added = {name: usage_days.c[name] + adding.excluded[name] for name in MEASURES}
    adding = adding.on_conflict_do_update(index_elements=list(keys), set_=added)
    counting = select(func.count().label("n")).select_from(taken).add_cte(adding.cte())
    return Statement(counting, lambda record: int(record["n"]))


_FOLD = _folding()


async def fold(db: Database) -> None:
    while await db.first(_FOLD) == CALLS_AT_ONCE:
        pass


def counted(
    workspace: ColumnElement[Any], member: ColumnElement[Any] | None, *, split: bool
) -> Subquery:
    """Rows that add up to the calls of `member`, which may be ALL. None keeps members apart.

    Their model and definition can be read only if they are `split`.
    """
    days, pending = usage_days.c, usage_pending.c
    folded = select(*days[_COLUMNS]).where(
        days.workspace_id == workspace, days.split if split else ~days.split
    )
    fresh = select(*pending[_COLUMNS]).where(pending.workspace_id == workspace)
    if member is None:
        parts = [folded.where(days.member_id != ALL), fresh]
    else:
        parts = [
            folded.where(days.member_id == member),
            fresh.where(pending.member_id == member),
            fresh.where(member == ALL),
        ]
    own = (usage_days, usage_pending)
    return union_all(*(part.correlate_except(*own) for part in parts)).subquery()
