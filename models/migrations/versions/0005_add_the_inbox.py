"""Add the inbox"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("members", sa.Column("email", sa.Text()))
    for name in ("read_position", "unread_until"):
        op.add_column(
            "participants", sa.Column(name, sa.Integer(), nullable=False, server_default="0")
        )
    op.add_column("participants", sa.Column("changed_at", INSTANT))
    op.execute(
        "UPDATE participants SET read_position = sessions.next_position "
        "FROM sessions WHERE sessions.id = participants.session_id"
    )
    op.create_index("participants_by_change", "participants", ["member_id", "changed_at"])
    for name, order in (("unread_by_creation", []), ("unread_by_activity", ["last_activity_at"])):
        op.create_index(
            name,
            "participants",
            ["member_id", "kind", *order, "session_id"],
            postgresql_where=sa.text("read_position < unread_until"),
        )
    op.create_table(
        "tombstones",
        sa.Column("member_id", ID, primary_key=True),
        sa.Column("changed_at", INSTANT, primary_key=True),
        sa.Column("session_id", ID, primary_key=True),
    )
    op.create_table(
        "notification_preferences",
        sa.Column("member_id", ID, sa.ForeignKey("members.id"), primary_key=True),
        sa.Column("type", sa.Text(), primary_key=True),
        sa.Column("in_app", sa.Boolean(), nullable=False),
        sa.Column("email", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "notifications",
        sa.Column("id", ID, primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("member_id", ID, nullable=False),
        sa.Column("dedupe_key", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("priority", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("session_id", ID),
        sa.Column("definition_id", ID),
        sa.Column("in_app", sa.Boolean(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("changed_at", INSTANT, nullable=False),
        sa.Column("read_at", INSTANT),
        sa.Column("mailed_at", INSTANT),
    )
    op.create_index("notifications_once", "notifications", ["member_id", "dedupe_key"], unique=True)
    op.create_index("notifications_by_change", "notifications", ["member_id", "changed_at"])
    op.create_index("notifications_by_session", "notifications", ["session_id"])
    for name, columns, where in (
        ("notifications_listed", ["member_id", "id"], "in_app"),
        ("notifications_unread", ["member_id", "id"], "read_at IS NULL"),
        ("notifications_read", ["read_at"], "read_at IS NOT NULL"),
    ):
        op.create_index(name, "notifications", columns, postgresql_where=sa.text(where))
