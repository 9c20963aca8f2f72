"""Add linked threads"""

import sqlalchemy as sa
from alembic import op

revision = "0035"
down_revision = "0034"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)


def _key(target: str) -> sa.ForeignKey:
    return sa.ForeignKey(target, ondelete="CASCADE")


def upgrade() -> None:
    for table in ("runs", "messages", "turns", "waits"):
        op.add_column(table, sa.Column("link_id", ID))
    op.create_table(
        "thread_links",
        sa.Column("id", ID, primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("installation_id", ID, _key("installations.id"), nullable=False),
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("thread", sa.Text(), nullable=False),
        sa.Column("session_id", ID, _key("sessions.id")),
        sa.Column("acts_for_id", ID),
        sa.Column("trigger_id", ID),
        sa.Column("run_id", ID),
        sa.Column("version", sa.Integer()),
        sa.Column("event_key", sa.Text()),
        sa.Column("bot_id", sa.Text()),
        sa.Column("bot_depth", sa.Integer(), nullable=False),
        sa.Column("is_answered", sa.Boolean(), nullable=False),
        sa.Column("takes_replies", sa.Boolean(), nullable=False),
        sa.Column("told_seq", sa.Integer(), nullable=False),
        sa.Column("post_count", sa.Integer(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("active_at", INSTANT, nullable=False),
    )
    op.create_index(
        "thread_links_by_thread", "thread_links", ["installation_id", "place", "thread"]
    )
    op.create_index("thread_links_by_session", "thread_links", ["session_id"])
    op.create_index(
        "thread_links_by_bot",
        "thread_links",
        ["installation_id", "bot_id", "active_at"],
        postgresql_where=sa.text("bot_id IS NOT NULL"),
    )
    op.create_table(
        "thread_replies",
        sa.Column("link_id", ID, _key("thread_links.id"), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("speaker", sa.Text()),
        sa.Column("text", sa.Text()),
        sa.Column("created_at", INSTANT, nullable=False),
    )
