"""Add fork keys"""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

ID = sa.Text(collation="C")


def upgrade() -> None:
    op.create_table(
        "fork_keys",
        sa.Column("member_id", ID, primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column(
            "session_id", ID, sa.ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("digest", sa.Text(), nullable=False),
    )
    op.create_index("fork_keys_by_session", "fork_keys", ["session_id"])
