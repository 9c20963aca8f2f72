"""Add record triggers and system agents"""

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"


def upgrade() -> None:
    op.add_column("triggers", sa.Column("settings", sa.JSON()))
    op.add_column("runs", sa.Column("trigger_type", sa.Text()))
    op.create_index(
        "triggers_watching",
        "triggers",
        ["workspace_id", "type"],
        postgresql_where=sa.text("enabled AND settings IS NOT NULL"),
    )
