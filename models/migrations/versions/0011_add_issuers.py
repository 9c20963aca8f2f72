"""Add issuers"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

ID = sa.Text(collation="C")


def upgrade() -> None:
    op.create_table(
        "issuers",
        sa.Column("id", ID, primary_key=True),
        sa.Column("workspace_id", ID, sa.ForeignKey("workspaces.id"), nullable=False, unique=True),
        sa.Column("issuer", sa.Text(), nullable=False),
        sa.Column("audience", sa.Text(), nullable=False),
        sa.Column("jwks_url", sa.Text()),
        sa.Column("admits_unknown", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("issuers_addressed", "issuers", ["issuer", "audience"], unique=True)
    for name, column in (("action", "action"), ("actor", "actor_id"), ("target", "target_id")):
        op.create_index(f"audit_log_by_{name}", "audit_log", ["workspace_id", column, "id"])
    op.create_index("sessions_by_workspace", "sessions", ["workspace_id", "id", "definition_id"])
