"""Add files"""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    texts = ("state", "name", "media_type", "kind")
    counts = ("size", "reading_size", "picture_pixels")
    op.create_table(
        "files",
        sa.Column("id", ID, primary_key=True),
        *(sa.Column(name, ID, nullable=False) for name in ("workspace_id", "uploader_id")),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in counts),
        *(sa.Column(name, sa.Text()) for name in ("note", "text_preview", "picture_type")),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("check_at", INSTANT),
    )
    to_check = sa.text("check_at IS NOT NULL")
    op.create_index("files_to_check", "files", ["check_at"], postgresql_where=to_check)
    op.create_index("files_unsent", "files", ["uploader_id"], postgresql_where=to_check)
    op.create_table(
        "file_links",
        sa.Column("id", ID, primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("file_id", ID, sa.ForeignKey("files.id"), nullable=False),
        sa.Column("session_id", ID, sa.ForeignKey("sessions.id", ondelete="SET NULL")),
    )
    op.create_index("file_links_by_file", "file_links", ["file_id"])
    op.create_index("file_links_by_session", "file_links", ["session_id"])
