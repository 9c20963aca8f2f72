"""Finds, by index, the sessions that may pass a list's filters. The list checks them again.

Plans are generic, so Postgres cannot tell a rare value from a common one by itself.
"""

from collections.abc import Mapping
from functools import cache
from itertools import product
from typing import Any

import msgspec
from sqlalchemy import (
    ARRAY,
    Boolean,
    Select,
    Text,
    any_,
    bindparam,
    cast,
    func,
    literal_column,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import JSONB

from infra.database import BITMAP_SCANS, INDEX_SCANS, Database, Statement
from models.base import ID
from models.sessions import SessionPhase, WorkMode, sessions
from models.turns import TurnOutcome
from services.access import Caller

FEW = 500

_audience = func.audience(*sessions.c["invited_count", "owner_id", "workspace_id"])
# The columns of `sessions_by_state`. The index cannot skip one, so every combination is looked up.
_COLUMNS: dict[str, tuple[Any, Any]] = {
    "audience": (_audience, ID),
    "kind": (sessions.c.kind, Text),
    "archived": (sessions.c.archived_at.is_not(None).self_group(), Boolean),
    "work_mode": (sessions.c.work_mode, Text),
    "phase": (sessions.c.phase, Text),
    "outcome": (func.coalesce(sessions.c.last_outcome, literal_column("''")), Text),
}
_EVERY: dict[str, list[Any]] = {
    "archived": [False, True],
    "work_mode": list(WorkMode),
    "phase": list(SessionPhase),
    "outcome": ["", *TurnOutcome],
}


def _capped(ids: Select[Any]) -> Statement[str]:
    return Statement(ids.limit(literal_column(str(FEW + 1))), lambda record: record["id"])


@cache
def _by_state(of_agent: bool) -> Statement[str]:
    arrays = (bindparam(name, type_=ARRAY(kind)) for name, (_, kind) in _COLUMNS.items())
    wanted = func.unnest(*arrays).table_valued(*_COLUMNS).render_derived()
    ids = select(sessions.c.id).where(*(of == wanted.c[name] for name, (of, _) in _COLUMNS.items()))
    if of_agent:
        ids = ids.where(sessions.c.definition_id == bindparam("agent_id", type_=ID))
    each = ids.offset(literal_column("0")).lateral()
    return _capped(select(each).join_from(wanted, each, true()))


_BY_METADATA = _capped(
    select(sessions.c.id).where(
        sessions.c.client_metadata.is_not(None),
        func.listed_metadata(_audience, sessions.c.client_metadata).bool_op("@>")(
            any_(cast(bindparam("listed", type_=ARRAY(Text)), ARRAY(JSONB)))
        ),
    )
)


async def candidates(db: Database, caller: Caller, filters: Mapping[str, Any]) -> list[str] | None:
    """None if there are so many that a walk along the list is likely to meet them soon.

    `filters` has `kind`, and any of the others of `list_sessions`.
    """
    audiences = [caller.person().id, caller.workspace_id]
    # The index nests each value, and a nested array does not contain its own items.
    if isinstance(metadata := filters.get("metadata"), dict) and metadata:
        listed = [{each: held} for each in audiences for held in (metadata, True)]
        async with db.transaction(BITMAP_SCANS) as tx:
            ids = await tx.all(
                _BY_METADATA, listed=[msgspec.json.encode(x).decode() for x in listed]
            )
    else:
        given = (
            _EVERY | {name: [value] for name, value in filters.items()} | {"audience": audiences}
        )
        combinations = product(*(given[name] for name in _COLUMNS))
        columns = dict(zip(_COLUMNS, zip(*combinations, strict=True), strict=True))
        agent_id = filters.get("agent_id")
        async with db.transaction(INDEX_SCANS) as tx:
            ids = await tx.all(_by_state(agent_id is not None), agent_id=agent_id, **columns)
    return ids if len(ids) <= FEW else None
