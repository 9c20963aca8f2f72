"""Add subjects"""

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "documents",
        sa.Column("id", ID, primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("record_id", ID, sa.ForeignKey("records.id", ondelete="CASCADE")),
        sa.Column("owner_id", ID),
        sa.Column("visibility", sa.Text()),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("updated_at", INSTANT, nullable=False),
    )
    op.create_index("documents_in_order", "documents", ["workspace_id", "id"])
    op.create_index("documents_by_record", "documents", ["record_id", "id"])
    op.execute(
        "CREATE INDEX documents_by_term ON documents USING gin (search_terms(workspace_id, words))"
    )
    op.add_column("sessions", sa.Column("subject_id", ID))
    op.add_column("sessions", sa.Column("open_record_id", ID))
    op.add_column(
        "sessions", sa.Column("unpinned_turns", sa.Integer(), nullable=False, server_default="0")
    )
    has_one = sa.text("subject_id IS NOT NULL")
    op.create_index("sessions_by_subject", "sessions", ["subject_id"], postgresql_where=has_one)
    op.add_column("messages", sa.Column("open_record_id", ID))
    op.add_column("messages", sa.Column("picks", sa.JSON()))
    its_comment = sa.ForeignKey("record_comments.id", ondelete="SET NULL")
    op.add_column("recaps", sa.Column("comment_id", ID, its_comment))
    op.create_index("recaps_by_comment", "recaps", ["comment_id"])
