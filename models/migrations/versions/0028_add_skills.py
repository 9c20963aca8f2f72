"""Add skills"""

import sqlalchemy as sa
from alembic import op

revision = "0028"
down_revision = "0027"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "skills",
        sa.Column("id", ID, primary_key=True),
        *(sa.Column(name, ID, nullable=False) for name in ("workspace_id", "name")),
        sa.Column("owner_id", ID),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        *(sa.Column(name, INSTANT, nullable=False) for name in ("created_at", "updated_at")),
    )
    op.create_index("skills_name", "skills", ["workspace_id", "name"], unique=True)
    texts = ("description", "instructions", "header")
    op.create_table(
        "skill_versions",
        sa.Column("skill_id", ID, sa.ForeignKey("skills.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("author_id", ID),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        sa.Column("front_matter", sa.JSON(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
    )
