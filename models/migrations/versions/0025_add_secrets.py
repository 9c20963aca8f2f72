"""Add secrets"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)


def _of(parent: str, **options: Any) -> sa.Column[str]:
    key = sa.ForeignKey(f"{parent}s.id", ondelete="CASCADE")
    return sa.Column(f"{parent}_id", ID, key, **options)


def _shared() -> list[sa.Column[Any]]:
    return [
        sa.Column("id", ID, primary_key=True),
        _of("workspace", nullable=False),
        _of("member"),
        sa.Column("holder_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("updated_at", INSTANT, nullable=False),
    ]


def upgrade() -> None:
    op.create_table(
        "variables",
        *_shared(),
        _of("definition"),
        sa.Column("value", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "logins",
        *_shared(),
        sa.Column("origins", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("username", sa.Text(), nullable=False),
        sa.Column("password", sa.LargeBinary(), nullable=False),
        sa.Column("totp", sa.LargeBinary()),
        sa.Column("expose_to_sandbox", sa.Boolean(), nullable=False),
    )
    for table in ("variables", "logins"):
        columns = ["workspace_id", "holder_id", "name"]
        op.create_index(f"{table}_by_name", table, columns, unique=True)
    op.create_table(
        "secret_consents",
        _of("definition", primary_key=True),
        _of("member", primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("from_version", sa.Integer(), nullable=False),
    )
    # Who wrote the earlier versions is not known, so only what nobody has edited is its owner's.
    op.execute(
        "INSERT INTO secret_consents SELECT id, owner_id, workspace_id, 1 FROM definitions "
        "WHERE owner_id IS NOT NULL AND version = 1"
    )
