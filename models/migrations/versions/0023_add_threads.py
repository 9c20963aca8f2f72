"""Add threads"""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"

ID = sa.Text(collation="C")


def upgrade() -> None:
    op.create_table(
        "threads",
        sa.Column("member_id", ID, primary_key=True),
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=False),
    )
