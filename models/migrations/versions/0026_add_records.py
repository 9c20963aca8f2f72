"""Add records"""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0026"
down_revision = "0025"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)
STATEMENTS = (
    "CREATE SEQUENCE record_numbers",
    """
    CREATE FUNCTION record_keeper(visibility text, owner_id text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT CASE WHEN visibility = 'PRIVATE' THEN owner_id ELSE '' END $$
    """,
    """
    CREATE UNIQUE INDEX records_by_external_id
    ON records (type_id, external_id, record_keeper(visibility, owner_id))
    """,
    """
    CREATE FUNCTION record_terms(workspace_id text, number bigint, terms text) RETURNS tsvector
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 1000 AS $$
    DECLARE block text := ' ' || right(workspace_id, 4) || (number >> 13) || '/';
    BEGIN
        RETURN array_to_tsvector(string_to_array(ltrim(replace(rtrim(terms), ' ', block)), ' '));
    END $$
    """,
    """
    CREATE INDEX records_by_term ON records
    USING gin (record_terms(workspace_id, number, terms)) WITH (fastupdate = off)
    """,
    # Statistics of the terms are of no use, and take long to gather.
    "ALTER INDEX records_by_term ALTER COLUMN 1 SET STATISTICS 0",
)


def _needed(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional_ids(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, ID) for name in names]


def _part_of(name: str, table: str, **options: Any) -> sa.Column[Any]:
    parent = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, ID, parent, nullable=False, **options)


def upgrade() -> None:
    op.create_table(
        "object_types",
        sa.Column("id", ID, primary_key=True),
        _part_of("workspace_id", "workspaces"),
        *_needed(ID, "key"),
        *_needed(sa.Text(), "name", "description", "title_attribute"),
        *_needed(sa.JSON(), "attributes"),
        *_needed(sa.Integer(), "version"),
        *_needed(INSTANT, "created_at", "updated_at"),
    )
    op.create_index("object_types_by_key", "object_types", ["workspace_id", "key"], unique=True)
    op.create_table(
        "records",
        sa.Column("id", ID, primary_key=True),
        *_needed(ID, "workspace_id"),
        _part_of("type_id", "object_types"),
        *_needed(sa.BigInteger(), "number"),
        *_optional_ids("external_id", "owner_id"),
        *_needed(sa.Text(), "visibility", "title"),
        *_needed(JSONB(), "values"),
        *_needed(sa.Text(), "terms"),
        *_needed(sa.Integer(), "version"),
        *_needed(INSTANT, "created_at", "updated_at"),
    )
    op.create_index("records_in_order", "records", ["workspace_id", "number"])
    op.create_table(
        "record_measures",
        _part_of("record_id", "records", primary_key=True),
        sa.Column("attribute", ID, primary_key=True),
        *_needed(ID, "workspace_id", "type_id"),
        *_needed(sa.Integer(), "block"),
        *_needed(sa.Double(), "amount"),
        *_needed(sa.BigInteger(), "number"),
    )
    in_order = ["type_id", "attribute", "block", "amount", "number"]
    op.create_index("record_measures_in_order", "record_measures", in_order)
    op.create_table(
        "record_comments",
        sa.Column("id", ID, primary_key=True),
        *_needed(ID, "workspace_id"),
        _part_of("record_id", "records"),
        *_optional_ids("author_id", "definition_id"),
        *_needed(sa.Text(), "text"),
        *_needed(INSTANT, "created_at"),
    )
    op.create_index("record_comments_by_record", "record_comments", ["record_id", "id"])
    op.create_table(
        "record_changes",
        sa.Column("id", ID, primary_key=True),
        *_needed(ID, "workspace_id", "record_id"),
        _part_of("type_id", "object_types"),
        *_needed(sa.Text(), "visibility", "title", "kind"),
        *_needed(sa.JSON(), "differences"),
        *_optional_ids("owner_id", "member_id", "definition_id", "run_id", "session_id", "call_id"),
        *_needed(INSTANT, "created_at"),
    )
    op.create_index("record_changes_by_record", "record_changes", ["record_id", "id"])
    op.create_index("record_changes_by_member", "record_changes", ["member_id", "id"])
    op.create_index("record_changes_by_type", "record_changes", ["type_id"])
    for statement in STATEMENTS:
        op.execute(statement)
