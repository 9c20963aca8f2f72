"""Add record triggers and system agents"""

import sqlalchemy as sa
from alembic import op

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    op.add_column("triggers", sa.Column("settings", sa.JSON()))
    op.add_column("runs", sa.Column("trigger_type", sa.Text()))
    op.execute(sa.schema.CreateSequence(sa.Sequence("pending_change_numbers")))
    op.create_table(
        "pending_changes",
        sa.Column("trigger_id", sa.Text(collation="C"), primary_key=True),
        sa.Column("number", sa.BigInteger(), primary_key=True),
        sa.Column("workspace_id", sa.Text(collation="C"), nullable=False),
        sa.Column("change_id", sa.Text(collation="C"), nullable=False),
        sa.Column("cause", sa.JSON()),
        sa.Column("input", sa.JSON(), nullable=False),
    )
    op.add_column("notifications", sa.Column("record_id", sa.Text(collation="C")))
    op.add_column("definitions", sa.Column("system_key", sa.Text()))
    op.add_column("definitions", sa.Column("system_digest", sa.Text()))
    op.create_index(
        "definitions_system",
        "definitions",
        ["workspace_id", "kind", "system_key"],
        unique=True,
        postgresql_where=sa.text("system_key IS NOT NULL"),
    )
    op.create_index(
        "triggers_watching",
        "triggers",
        ["workspace_id", "type"],
        postgresql_where=sa.text("enabled AND settings IS NOT NULL"),
    )
