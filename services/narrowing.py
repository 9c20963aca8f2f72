"""Chooses between the two ways to fill a filtered page: from its few matches, or along the list.

Plans are generic, so Postgres cannot tell a rare value from a common one by itself.
"""

from typing import Any

from sqlalchemy import Select, func, literal_column, select

from infra.database import Database, Statement

FEW = 500


def matching(ids: Select[Any]) -> Statement[list[str]]:
    """For `few_matches`. An index must serve `ids`."""
    capped = ids.limit(literal_column(str(FEW + 1))).scalar_subquery()
    return Statement(select(func.array(capped).label("ids")), lambda record: record["ids"])


async def few_matches(
    db: Database, planner: str, statement: Statement[list[str]], **params: Any
) -> list[str] | None:
    """None if there are so many that a walk along the list is likely to meet them soon."""
    async with db.transaction(planner) as tx:
        [ids] = await tx.all(statement, **params)
    return ids if len(ids) <= FEW else None
