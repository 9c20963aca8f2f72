"""Add sub-agents"""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

ID = sa.Text(collation="C")


def upgrade() -> None:
    op.add_column("sessions", sa.Column("parent_id", ID))
    op.add_column("sessions", sa.Column("inherits_until", sa.Integer()))
    op.add_column("sessions", sa.Column("unreported", sa.JSON()))
    op.add_column("waits", sa.Column("child_id", ID))
    op.add_column("waits", sa.Column("parent_id", ID))
    for table, name in (("sessions", "has_children"), ("waits", "briefed")):
        op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default="false"))
    op.add_column("turns", sa.Column("spawns", sa.Integer(), nullable=False, server_default="0"))
    of_children = sa.text("parent_id IS NOT NULL")
    op.create_index(
        "sessions_by_parent", "sessions", ["parent_id", "id"], postgresql_where=of_children
    )
    op.create_index(
        "waits_by_parent", "waits", ["parent_id", "read_at"], postgresql_where=of_children
    )
