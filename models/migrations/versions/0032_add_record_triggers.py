"""Add record triggers and system agents"""

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"


def upgrade() -> None:
    op.add_column("triggers", sa.Column("settings", sa.JSON()))
    op.add_column("runs", sa.Column("trigger_type", sa.Text()))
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
