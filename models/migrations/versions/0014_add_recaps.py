"""Add recaps, and the verdicts of screening"""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

ID = sa.Text(collation="C")
READER = ["session_id", "member_id"]


def upgrade() -> None:
    op.add_column("messages", sa.Column("screening", sa.Text()))
    op.create_index(
        "messages_to_screen",
        "messages",
        ["session_id", "created_at"],
        postgresql_where=sa.text("screening = 'PENDING'"),
    )
    counts = ("first_position", "last_position", "left_out", "shortened")
    texts = ("scope", "text", "model", "digest")
    op.create_table(
        "recaps",
        sa.Column("id", ID, primary_key=True),
        *(sa.Column(name, ID, nullable=False) for name in READER),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in counts),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            READER, [f"participants.{name}" for name in READER], ondelete="CASCADE"
        ),
    )
    op.create_index("recaps_latest", "recaps", [*READER, "scope"], unique=True)
