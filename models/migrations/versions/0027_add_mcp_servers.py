"""Add MCP servers"""

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    texts = ("name", "description", "prefix", "credential", "status")
    counts = ("revision", "timeout_seconds", "failures")
    op.create_table(
        "mcp_servers",
        sa.Column("id", ID, primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("owner_id", ID, sa.ForeignKey("members.id", ondelete="CASCADE")),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        *(sa.Column(name, sa.Text()) for name in ("catalog_id", "problem", "flow")),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in counts),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in ("tools", "left_out", "risks")),
        sa.Column("stdio", sa.Boolean(), nullable=False),
        sa.Column("access", sa.LargeBinary(), nullable=False),
        *(sa.Column(name, INSTANT) for name in ("listed_at", "checked_at", "check_at")),
        sa.Column("created_at", INSTANT, nullable=False),
    )
    op.create_index("mcp_servers_by_owner", "mcp_servers", ["workspace_id", "owner_id"])
    op.create_index("mcp_servers_to_check", "mcp_servers", ["check_at"])
    server = sa.ForeignKey("mcp_servers.id", ondelete="CASCADE")
    op.create_table(
        "mcp_oauth_values",
        sa.Column("server_id", ID, server, primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", INSTANT),
    )
