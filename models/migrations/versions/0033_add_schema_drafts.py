"""Add schema drafts"""

import sqlalchemy as sa
from alembic import op

revision = "0033"
down_revision = "0032"

ID = sa.Text(collation="C")


def upgrade() -> None:
    its_session = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    op.create_table(
        "schema_drafts",
        sa.Column("session_id", ID, its_session, primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("types", sa.JSON(), nullable=False),
        sa.Column("samples", sa.JSON(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
    )
