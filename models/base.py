"""What every table shares: the row class, column kinds, ids and time."""

import secrets
import time
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel
from sqlalchemy import (
    JSON,
    DateTime,
    Index,
    LargeBinary,
    Table,
    TableValuedAlias,
    Text,
    bindparam,
    func,
    literal_column,
)
from sqlmodel import Field, SQLModel
from sqlmodel.main import get_column_from_field

from infra.rows import row_of

# Ids sort by time, so they are compared as bytes, which is also quicker.
ID = Text(collation="C")
INSTANT = DateTime(timezone=True)
DOCUMENT = JSON(none_as_null=True)  # not jsonb, which reorders keys
SEALED = LargeBinary()  # by the vault, whose rotation finds the columns by this object


class Row(SQLModel):
    """A record as plain data, attached to no ORM session."""

    model_config = {"defer_build": True}

    # SQLModel's own versions serve ORM instances, and cost several times as much.
    __init__ = BaseModel.__init__
    __setattr__ = object.__setattr__  # type: ignore[assignment]

    def __new__(cls, **_: Any) -> Self:
        return object.__new__(cls)

    def __copy__(self) -> Self:
        return row_of(type(self), self.__dict__.copy(), self.__pydantic_fields_set__)


def column(kind: Any, default: Any = ..., **options: Any) -> Any:
    """A field with a column type. A callable default is a factory."""
    options["default_factory" if callable(default) else "default"] = default
    return Field(sa_type=kind, **options)


def table_of(row: type[Row], name: str, *indexes: Index) -> Table:
    """Declare the table whose columns are the fields of `row`. An ORM class would slow start-up."""
    columns = []
    for key, field in row.model_fields.items():
        columns.append(made := get_column_from_field(field))
        made.name = made.key = key
    return Table(name, SQLModel.metadata, *columns, *indexes)


def rows_from_json(table: Table, *, many: bool = True) -> TableValuedAlias:
    """Rows shaped like `table`, from the JSON in the parameter `<table>_json`."""
    populate = func.json_populate_recordset if many else func.json_populate_record
    given = bindparam(f"{table.name}_json", type_=JSON)
    return populate(literal_column(f"NULL::{table.name}"), given).table_valued(*table.c.keys())


def new_id(prefix: str) -> str:
    return f"{prefix}_{time.time_ns():016x}{secrets.token_hex(5)}"


def now() -> datetime:
    return datetime.now(UTC)
