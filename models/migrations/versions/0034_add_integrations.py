"""Add integrations"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0034"
down_revision = "0033"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _installation(**options: Any) -> sa.Column[Any]:
    key = sa.ForeignKey("installations.id", ondelete="CASCADE")
    return sa.Column("installation_id", ID, key, **options)


def upgrade() -> None:
    op.create_table(
        "installations",
        sa.Column("id", ID, primary_key=True),
        *_required(ID, "workspace_id"),
        *_required(sa.Text(), "service", "name", "web_url", "api_url", "route", "status"),
        *_required(sa.JSON(), "config"),
        *_required(sa.LargeBinary(), "credentials"),
        *_required(sa.Integer(), "revision"),
        *_required(sa.BigInteger(), "last_number"),
        *_required(sa.Boolean(), "has_job"),
        *_required(INSTANT, "created_at"),
        sa.Column("problem", sa.Text()),
        sa.Column("last_event_at", INSTANT),
    )
    op.create_index("installations_by_workspace", "installations", ["workspace_id"])
    op.create_index("installations_by_route", "installations", ["service", "route"])
    op.create_table(
        "linked_accounts",
        sa.Column("id", ID, primary_key=True),
        *_required(ID, "workspace_id"),
        _installation(nullable=False),
        sa.Column("member_id", ID, sa.ForeignKey("members.id", ondelete="CASCADE"), nullable=False),
        *_required(sa.Text(), "external_id", "name"),
        *_required(sa.LargeBinary(), "tokens"),
        *_required(sa.Integer(), "revision"),
        *_required(INSTANT, "created_at"),
        sa.Column("refreshing_until", INSTANT),
        sa.Column("problem", sa.Text()),
    )
    op.create_index(
        "linked_accounts_one_each", "linked_accounts", ["installation_id", "member_id"], unique=True
    )
    op.create_index("linked_accounts_by_member", "linked_accounts", ["member_id"])
    op.create_table(
        "integration_flows",
        sa.Column("digest", sa.Text(), primary_key=True),
        *_required(ID, "workspace_id", "began_by"),
        *_required(sa.Text(), "service"),
        _installation(),
        *_required(sa.JSON(), "details"),
        *_required(INSTANT, "expires_at"),
    )
    op.create_table(
        "integration_events",
        _installation(primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        *_required(ID, "workspace_id"),
        *_required(sa.BigInteger(), "number"),
        *_required(sa.Text(), "kind"),
        sa.Column("body", sa.LargeBinary()),
        *_required(sa.Integer(), "failures"),
        *_required(INSTANT, "received_at"),
    )
    op.create_index(
        "integration_events_waiting",
        "integration_events",
        ["installation_id", "number"],
        postgresql_where=sa.text("body IS NOT NULL"),
    )
    op.create_index("integration_events_by_age", "integration_events", ["received_at"])
