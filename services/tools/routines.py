"""Routines as tools: the grants that name them, and their descriptors."""

from collections.abc import Iterable

from sqlalchemy import Text, select

from infra.database import Queries, Record, Statement
from models.agents import DefinitionKind, definitions
from services.access import ANY_ID, Caller, known_to_caller, usable_by, visible_definitions
from services.tools.built_in import routine_descriptor
from services.tools.descriptors import ROUTINE_GRANT, Tool

MAX_ROUTINE_GRANTS = 20  # with every host tool, within the 128 tools that providers take


def _read(record: Record) -> Tool:
    return routine_descriptor(record["id"], record["name"], record["description"])


_description = definitions.c.config.op("->>", return_type=Text)("description")
_usable = (
    visible_definitions()
    .where(definitions.c.kind == DefinitionKind.ROUTINE, usable_by())
    .with_only_columns(definitions.c.id, definitions.c.name, _description.label("description"))
    .order_by(definitions.c.id)
)
_ALL = Statement(_usable, _read)
_BY_IDS = Statement(_usable.where(definitions.c.id == ANY_ID), _read)
_HIDDEN = Statement(
    select(definitions.c.id).where(definitions.c.id == ANY_ID, ~known_to_caller()),
    lambda record: str(record["id"]),
)


def granted_routines(tool_groups: Iterable[str]) -> list[str]:
    return [g.removeprefix(ROUTINE_GRANT) for g in tool_groups if g.startswith(ROUTINE_GRANT)]


async def hidden_routines(db: Queries, caller: Caller, granted: list[str]) -> list[str]:
    """Those that are private, and not shared with the caller."""
    return await db.all(_HIDDEN, ids=granted, **caller.scope) if granted else []


async def all_routine_tools(db: Queries, caller: Caller) -> list[Tool]:
    return await db.all(_ALL, **caller.scope)


async def routine_tools(db: Queries, caller: Caller, ids: list[str]) -> list[Tool]:
    """Of those that the caller can use."""
    return await db.all(_BY_IDS, ids=ids, **caller.scope) if ids else []
