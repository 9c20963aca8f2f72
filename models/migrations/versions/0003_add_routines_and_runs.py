"""Add routines and runs"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "continuations",
        sa.Column("trigger_id", sa.Text(collation="C"), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("acts_for", sa.Text(collation="C"), nullable=False),
        sa.Column("session_id", sa.Text(collation="C"), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("run_count", sa.Integer(), nullable=False),
        sa.Column("last_fired_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("trigger_id", "key", "acts_for"),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("workspace_id", sa.Text(collation="C"), nullable=False),
        sa.Column("definition_id", sa.Text(collation="C"), nullable=False),
        sa.Column("definition_kind", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("trigger_id", sa.Text(collation="C"), nullable=True),
        sa.Column("acts_for_id", sa.Text(collation="C"), nullable=True),
        sa.Column("cause_run_id", sa.Text(collation="C"), nullable=True),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("dedupe_key", sa.Text(), nullable=True),
        sa.Column("continuation", sa.Text(), nullable=True),
        sa.Column("input", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("session_id", sa.Text(collation="C"), nullable=True),
        sa.Column("output", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("model", sa.Text(), nullable=True),
        sa.Column("usage", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("steps", sa.Integer(), nullable=False),
        sa.Column("corrections", sa.Integer(), nullable=False),
        sa.Column("critiques", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "runs_by_definition", "runs", ["definition_id", "created_at", "id"], unique=False
    )
    op.create_index(
        "runs_by_kind",
        "runs",
        ["workspace_id", "definition_kind", "created_at", "id"],
        unique=False,
    )
    op.create_index(
        "runs_once",
        "runs",
        ["definition_id", "dedupe_key"],
        unique=True,
        postgresql_where=sa.text("dedupe_key IS NOT NULL"),
    )
    op.create_index(
        "runs_open",
        "runs",
        ["definition_id", "status", "id"],
        unique=False,
        postgresql_where=sa.text("ended_at IS NULL"),
    )
    op.create_table(
        "triggers",
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("workspace_id", sa.Text(collation="C"), nullable=False),
        sa.Column("definition_id", sa.Text(collation="C"), nullable=False),
        sa.Column("type", sa.Text(), nullable=True),
        sa.Column("author_id", sa.Text(collation="C"), nullable=True),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("filter", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("continuation_key", sa.Text(), nullable=True),
        sa.Column("secret_version", sa.Integer(), nullable=False),
        sa.Column("last_call", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("schedule", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("next_run_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["definition_id"],
            ["definitions.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("triggers_by_definition", "triggers", ["definition_id"], unique=False)
    op.create_index(
        "triggers_due",
        "triggers",
        ["next_run_at"],
        unique=False,
        postgresql_where=sa.text("next_run_at IS NOT NULL"),
    )
    op.create_index(
        "triggers_schedule",
        "triggers",
        ["definition_id"],
        unique=True,
        postgresql_where=sa.text("type IS NULL"),
    )
    op.add_column(
        "participants", sa.Column("kind", sa.Text(), nullable=False, server_default="CHAT")
    )
    op.alter_column("participants", "kind", server_default=None)
    op.drop_index(op.f("participants_by_activity"), table_name="participants")
    op.create_index(
        "participants_by_activity",
        "participants",
        ["member_id", "kind", "last_activity_at", "session_id"],
        unique=False,
    )
    op.drop_index(op.f("participants_by_creation"), table_name="participants")
    op.create_index(
        "participants_by_creation",
        "participants",
        ["member_id", "kind", "session_id"],
        unique=False,
    )
    op.add_column("sessions", sa.Column("kind", sa.Text(), nullable=False, server_default="CHAT"))
    op.alter_column("sessions", "kind", server_default=None)
    op.add_column("sessions", sa.Column("run_id", sa.Text(collation="C"), nullable=True))
