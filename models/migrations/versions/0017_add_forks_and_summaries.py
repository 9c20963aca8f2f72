"""Add forks and summaries"""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("sessions", sa.Column("forked_from_id", ID))
    op.add_column("sessions", sa.Column("forked_at_message_id", ID))
    for name in ("folded_until", "rewrites"):
        op.add_column("sessions", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    op.add_column(
        "messages", sa.Column("from_aside", sa.Boolean(), nullable=False, server_default="false")
    )
    op.add_column("messages", sa.Column("amended_at", INSTANT))
    op.create_table(
        "summaries",
        sa.Column(
            "session_id", ID, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("until_position", sa.Integer(), primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
    )
