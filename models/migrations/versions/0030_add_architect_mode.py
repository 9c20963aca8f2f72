"""Add architect mode"""

import sqlalchemy as sa
from alembic import op

revision = "0030"
down_revision = "0029"


def upgrade() -> None:
    work_mode = sa.Column("work_mode", sa.Text(), nullable=False, server_default="EXECUTE")
    op.add_column("sessions", work_mode)
