"""Finds, by index, the sessions that may pass a list's filters. The list checks them again.

Plans are generic, so Postgres cannot tell a rare value from a common one by itself.
"""

from collections.abc import Mapping
from functools import cache
from itertools import product
from operator import itemgetter
from typing import Any

import msgspec
from sqlalchemy import (
    ARRAY,
    Boolean,
    ColumnElement,
    CompoundSelect,
    Select,
    Text,
    any_,
    bindparam,
    cast,
    func,
    literal_column,
    select,
    true,
    union_all,
)
from sqlalchemy.dialects.postgresql import JSONB

from infra.database import BITMAP_SCANS, INDEX_SCANS, Database, Statement
from models.agents import definitions
from models.base import ID
from models.people import members
from models.sessions import SessionPhase, WorkMode, participants, sessions
from models.turns import TurnOutcome
from services.access import CALLER, WORKSPACE, Caller
from services.member_lists import HAS_ITS_PARTS, PART_LENGTH
from services.search.titles import keep_indexed, with_that_title

FEW = 500
FEW_AGENTS = 50

_Choices = dict[str, list[Any]]
_audience = func.audience(*sessions.c["invited_count", "owner_id", "workspace_id"])
# The columns of `sessions_by_state`. The index cannot skip one, so every combination is looked up.
_COLUMNS: dict[str, tuple[Any, Any]] = {
    "audience": (_audience, ID),
    "kind": (sessions.c.kind, Text),
    "archived": (sessions.c.archived_at.is_not(None).self_group(), Boolean),
    "work_mode": (sessions.c.work_mode, Text),
    "phase": (sessions.c.phase, Text),
    "outcome": (func.coalesce(sessions.c.last_outcome, literal_column("''")), Text),
    "agent_id": (sessions.c.definition_id, ID),  # the last, so it can be left out
}
_EVERY: _Choices = {
    "archived": [False, True],
    "work_mode": list(WorkMode),
    "phase": list(SessionPhase),
    "outcome": ["", *TurnOutcome],
}


def _capped(ids: Select[Any] | CompoundSelect[Any]) -> Statement[str]:
    return Statement(ids.limit(literal_column(str(FEW + 1))), itemgetter("id"))


@cache
def _by_state(names: tuple[str, ...]) -> Statement[str]:
    arrays = (bindparam(name, type_=ARRAY(_COLUMNS[name][1])) for name in names)
    wanted = func.unnest(*arrays).table_valued(*names).render_derived()
    ids = select(sessions.c.id).where(*(_COLUMNS[name][0] == wanted.c[name] for name in names))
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


def mentions(column: ColumnElement[str]) -> ColumnElement[bool]:
    lowered_once = select(func.lower(bindparam("search", type_=Text))).scalar_subquery()
    return func.strpos(func.lower(column), lowered_once) > 0


NAMED_AGENTS = select(definitions.c.id).where(
    definitions.c.workspace_id == WORKSPACE, mentions(definitions.c.name)
)
_AGENTS = Statement(NAMED_AGENTS, itemgetter("id"))
_named_people = select(members.c.id).where(
    HAS_ITS_PARTS, mentions(members.c.name), members.c.id != CALLER
)
_BY_TITLE_OR_PERSON = _capped(
    union_all(
        *with_that_title(CALLER),
        *with_that_title(WORKSPACE),
        select(participants.c.session_id).where(
            participants.c.member_id == any_(func.array(_named_people.scalar_subquery()))
        ),
    )
)


async def candidates(db: Database, caller: Caller, filters: Mapping[str, Any]) -> list[str] | None:
    """None if there are so many that a walk along the list is likely to meet them soon.

    `filters` has `kind`, and any of the others of `list_sessions`.
    """
    audiences = [caller.person().id, caller.workspace_id]
    choices = _EVERY | {name: [value] for name, value in filters.items()} | {"audience": audiences}
    if len(search := filters.get("search", "")) >= PART_LENGTH:
        await keep_indexed(db, audiences)
        if (found := await _found(db, caller, search, choices)) is not None:
            return found
    # The index nests each value, and a nested array does not contain its own items.
    if isinstance(metadata := filters.get("metadata"), dict) and metadata:
        listed = [{each: held} for each in audiences for held in (metadata, True)]
        async with db.transaction(BITMAP_SCANS) as tx:
            ids = await tx.all(
                _BY_METADATA, listed=[msgspec.json.encode(x).decode() for x in listed]
            )
    else:
        ids = await _in_state(db, choices)
    return ids if len(ids) <= FEW else None


async def _found(db: Database, caller: Caller, search: str, choices: _Choices) -> list[str] | None:
    async with db.transaction(BITMAP_SCANS) as tx:
        ids = await tx.all(_BY_TITLE_OR_PERSON, search=search, **caller.scope)
        agents = await tx.all(_AGENTS, search=search, **caller.scope)
    if len(agents) > FEW_AGENTS:
        return None
    if agents:
        ids += await _in_state(db, choices | {"agent_id": agents})
    return ids if len(ids) <= FEW else None


async def _in_state(db: Database, choices: _Choices) -> list[str]:
    names = tuple(name for name in _COLUMNS if name in choices)
    combinations = product(*(choices[name] for name in names))
    columns = dict(zip(names, zip(*combinations, strict=True), strict=True))
    async with db.transaction(INDEX_SCANS) as tx:
        return await tx.all(_by_state(names), **columns)
