"""The order of the lists that span a workspace."""

from typing import Any

from sqlalchemy import Select, Table, any_
from sqlalchemy.dialects.postgresql import array

from services.access import WORKSPACE
from services.paging import LIMIT


def newest_in_workspace(table: Table, query: Select[Any]) -> Select[Any]:
    """With a plain `=`, Postgres may walk the primary key through every workspace's rows."""
    return (
        query.where(table.c.workspace_id == any_(array([WORKSPACE])))
        .order_by(table.c.workspace_id.desc(), table.c.id.desc())
        .limit(LIMIT)
    )
