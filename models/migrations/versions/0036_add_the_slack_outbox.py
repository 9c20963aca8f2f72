"""Add the outbox of linked threads"""

import sqlalchemy as sa
from alembic import op

revision = "0036"
down_revision = "0035"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    link = sa.ForeignKey("thread_links.id", ondelete="CASCADE")
    op.create_table(
        "thread_posts",
        sa.Column("link_id", ID, link, primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("not_before", INSTANT),
        sa.Column("unsure_since", INSTANT),
        sa.Column("created_at", INSTANT, nullable=False),
    )
