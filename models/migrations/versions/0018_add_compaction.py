"""Add compaction"""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

ID = sa.Text(collation="C")


def upgrade() -> None:
    op.add_column("sessions", sa.Column("inherits_whole_from", sa.Integer()))
    op.add_column("sessions", sa.Column("compaction", sa.JSON()))
    op.add_column("sessions", sa.Column("last_input", sa.JSON()))
    op.add_column("summaries", sa.Column("situation", sa.JSON()))
    for name in ("pending", "definition_ids"):
        op.add_column("summaries", sa.Column(name, sa.JSON(), nullable=False, server_default="[]"))
    op.create_table(
        "step_inputs",
        sa.Column(
            "session_id", ID, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("message_id", ID, primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("definition_id", ID),
        sa.Column("version", sa.Integer()),
        sa.Column("folded_until", sa.Integer(), nullable=False),
        sa.Column("whole_from", sa.Integer()),
        sa.Column("until_position", sa.Integer(), nullable=False),
        sa.Column("open_call_ids", sa.JSON(), nullable=False),
        sa.Column("tools_digest", sa.Text(), nullable=False),
        sa.Column("tools", sa.JSON()),
    )
