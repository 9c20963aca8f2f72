"""Add memory"""

import sqlalchemy as sa
from alembic import op

revision = "0029"
down_revision = "0028"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "memory_pages",
        sa.Column("subject_id", ID, primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("record_id", ID, sa.ForeignKey("records.id", ondelete="CASCADE")),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Column("previous_text", sa.Text()),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("editor_id", ID),
        sa.Column("edited_at", INSTANT),
        sa.Column("updated_at", INSTANT, nullable=False),
    )
    op.create_index("memory_pages_by_workspace", "memory_pages", ["workspace_id", "subject_id"])
    op.create_index("memory_pages_by_record", "memory_pages", ["record_id"])
    op.execute(
        "CREATE INDEX memory_by_term ON memory_pages USING gin (search_terms(workspace_id, words))"
    )
    its_page = sa.ForeignKey("memory_pages.subject_id", ondelete="CASCADE")
    op.create_table(
        "memory_writes",
        sa.Column("subject_id", ID, its_page, primary_key=True),
        sa.Column("call_id", ID, primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
    )
