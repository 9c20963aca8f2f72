"""Add tools and the job queue"""

from typing import Any

import pgqueuer
import sqlalchemy as sa
from alembic import op
from sqlalchemy.util import await_only

revision = "0002"
down_revision = "0001"

_NEW_COLUMNS: list[tuple[str, str, Any, str]] = [  # each with its value for the rows that exist
    ("messages", "has_calls", sa.Boolean(), "false"),
    ("messages", "browser_tools", sa.JSON(), "[]"),
    ("sessions", "approval_mode", sa.Text(), "ASK"),
    ("sessions", "declines_approvals", sa.Boolean(), "false"),
    ("sessions", "browser_tools", sa.JSON(), "[]"),
    ("sessions", "loaded_groups", sa.JSON(), "[]"),
    ("sessions", "plan", sa.JSON(), "[]"),
    ("sessions", "parked_on", sa.JSON(), "[]"),
    ("sessions", "open_call_count", sa.Integer(), "0"),
    ("turns", "steps", sa.Integer(), "0"),
    ("turns", "reads_queue", sa.Boolean(), "false"),
    ("workspaces", "tools_version", sa.Integer(), "0"),
]


def upgrade() -> None:
    op.create_table(
        "artifacts",
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("workspace_id", sa.Text(collation="C"), nullable=False),
        sa.Column("session_id", sa.Text(collation="C"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("artifacts_by_session", "artifacts", ["session_id", "id"], unique=False)
    op.create_table(
        "tool_calls",
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("workspace_id", sa.Text(collation="C"), nullable=False),
        sa.Column("session_id", sa.Text(collation="C"), nullable=False),
        sa.Column("turn_id", sa.Text(collation="C"), nullable=False),
        sa.Column("message_id", sa.Text(collation="C"), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("arguments", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("edited", sa.Boolean(), nullable=False),
        sa.Column("risk", sa.Text(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("result_position", sa.Integer(), nullable=True),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "tool_calls_by_message", "tool_calls", ["session_id", "message_id"], unique=False
    )
    op.create_index(
        "tool_calls_open",
        "tool_calls",
        ["session_id"],
        unique=False,
        postgresql_where=sa.text("ended_at IS NULL"),
    )
    op.create_table(
        "waits",
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("workspace_id", sa.Text(collation="C"), nullable=False),
        sa.Column("session_id", sa.Text(collation="C"), nullable=False),
        sa.Column("turn_id", sa.Text(collation="C"), nullable=False),
        sa.Column("message_id", sa.Text(collation="C"), nullable=False),
        sa.Column("call_id", sa.Text(collation="C"), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("decider_id", sa.Text(collation="C"), nullable=True),
        sa.Column("client_id", sa.Text(), nullable=True),
        sa.Column("model", sa.Text(), nullable=True),
        sa.Column("input_schema", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("response", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("settled_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("read_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("waits_by_session", "waits", ["session_id", "read_at"], unique=False)
    op.create_table(
        "host_tools",
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("workspace_id", sa.Text(collation="C"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("input_schema", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("risk", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("timeout_seconds", sa.Integer(), nullable=False),
        sa.Column("secret_version", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("host_tools_name", "host_tools", ["workspace_id", "name"], unique=True)
    for table, name, kind, value in _NEW_COLUMNS:
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=value))
        op.alter_column(table, name, server_default=None)
    for kind_of_tokens in ("input", "output", "cached", "cache_write", "reasoning"):
        op.alter_column("usage", f"{kind_of_tokens}_tokens", type_=sa.BigInteger())

    # PGQueuer's own tables, as of the version that pyproject.toml holds it to.
    connection: Any = op.get_bind().connection.driver_connection
    await_only(pgqueuer.Queries.from_asyncpg_connection(connection).install())
