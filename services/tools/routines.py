"""Routines as tools: the grants that name them, and their descriptors."""

from collections.abc import Iterable

from sqlalchemy import Text

from infra.database import Queries, Record, Statement
from models.agents import DefinitionKind, definitions
from services.access import ANY_ID, Caller, visible_definitions
from services.tools.descriptors import ROUTINE_GRANT, Tool, routine_descriptor

MAX_ROUTINE_GRANTS = 20  # with every host tool, within the 128 tools that providers take


def _read(record: Record) -> Tool:
    return routine_descriptor(record["id"], record["name"], record["description"])


_description = definitions.c.config.op("->>", return_type=Text)("description")
_visible = (
    visible_definitions()
    .where(definitions.c.kind == DefinitionKind.ROUTINE)
    .with_only_columns(definitions.c.id, definitions.c.name, _description.label("description"))
    .order_by(definitions.c.id)
)
_ALL = Statement(_visible, _read)
_BY_IDS = Statement(_visible.where(definitions.c.id == ANY_ID), _read)


def granted_routines(tool_groups: Iterable[str]) -> list[str]:
    return [g.removeprefix(ROUTINE_GRANT) for g in tool_groups if g.startswith(ROUTINE_GRANT)]


async def all_routine_tools(db: Queries, caller: Caller) -> list[Tool]:
    return await db.all(_ALL, **caller.scope)


async def routine_tools(db: Queries, caller: Caller, ids: list[str]) -> list[Tool]:
    """Of those that the caller can see."""
    return await db.all(_BY_IDS, ids=ids, **caller.scope) if ids else []
