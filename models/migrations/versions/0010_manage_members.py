"""Manage members"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("workspaces", sa.Column("deleted_at", INSTANT))
    op.add_column(
        "workspaces", sa.Column("is_home", sa.Boolean(), nullable=False, server_default="false")
    )
    op.execute("UPDATE workspaces SET is_home = true WHERE id = (SELECT min(id) FROM workspaces)")
    op.create_table(
        "custom_roles",
        sa.Column("id", ID, primary_key=True),
        sa.Column("workspace_id", ID, sa.ForeignKey("workspaces.id"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("permissions", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
    )
    op.add_column("members", sa.Column("custom_role_id", ID, sa.ForeignKey("custom_roles.id")))
    op.create_index("members_by_name", "members", ["workspace_id", sa.text("lower(name)"), "id"])
    op.create_index("credentials_by_member", "credentials", ["member_id"])
