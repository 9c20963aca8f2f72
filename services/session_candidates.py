"""Finds, by index, the sessions that may pass a list's filters. The list checks them again."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec
from sqlalchemy import ARRAY, Boolean, Text, any_, bindparam, cast, func, literal_column, select
from sqlalchemy.dialects.postgresql import JSONB, array

from infra.database import BITMAP_SCANS, INDEX_SCANS, Database, Statement
from models.base import ID
from models.sessions import SessionPhase, WorkMode, sessions
from models.turns import TurnOutcome
from services.access import CALLER, WORKSPACE, Caller
from services.narrowing import few_matches, matching

# Each column of `sessions_by_state`, with all its values: the index cannot skip a column.
_STATES: dict[str, tuple[Any, list[Any]]] = {
    "archived": (sessions.c.archived_at.is_not(None), [False, True]),
    "work_mode": (sessions.c.work_mode, list(WorkMode)),
    "phase": (sessions.c.phase, list(SessionPhase)),
    "outcome": (func.coalesce(sessions.c.last_outcome, literal_column("''")), ["", *TurnOutcome]),
}
_audience = func.audience(*sessions.c["invited_count", "owner_id", "workspace_id"])


@cache
def _matching(by_agent: bool, by_metadata: bool) -> Statement[list[str]]:
    ids = select(sessions.c.id)
    if by_metadata:
        wanted = cast(bindparam("listed", type_=ARRAY(Text)), ARRAY(JSONB))
        held = func.listed_metadata(_audience, sessions.c.client_metadata)
        has_it = held.bool_op("@>")(any_(wanted))
        return matching(ids.where(sessions.c.client_metadata.is_not(None), has_it))
    ids = ids.where(
        _audience == any_(array([CALLER, WORKSPACE])),
        sessions.c.kind == bindparam("kind", type_=Text),
    )
    for name, (column, _) in _STATES.items():
        kind = Boolean if name == "archived" else Text
        ids = ids.where(column.self_group() == any_(bindparam(name, type_=ARRAY(kind))))
    if by_agent:
        ids = ids.where(sessions.c.definition_id == bindparam("agent_id", type_=ID))
    return matching(ids)


async def candidates(db: Database, caller: Caller, filters: Mapping[str, Any]) -> list[str] | None:
    """None if they are many. `filters` has `kind`, and any of the others of `list_sessions`."""
    # Only an object is contained in a nested value just when it is in the value itself.
    if isinstance(metadata := filters.get("metadata"), dict) and metadata:
        listed = [
            msgspec.json.encode({audience: held}).decode()
            for audience in (caller.person().id, caller.workspace_id)
            for held in (metadata, True)
        ]
        return await few_matches(db, BITMAP_SCANS, _matching(False, True), listed=listed)
    states = {
        name: [filters[name]] if name in filters else every for name, (_, every) in _STATES.items()
    }
    statement = _matching("agent_id" in filters, False)
    return await few_matches(db, INDEX_SCANS, statement, **{**filters, **states, **caller.scope})
