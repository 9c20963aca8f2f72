"""Add sharing"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ID = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)
FILLED: list[tuple[str, str, Any, str]] = [
    ("definitions", "visibility", sa.Text(), "WORKSPACE"),
    ("members", "status", sa.Text(), "ACTIVE"),
    ("members", "rights_version", sa.Integer(), "0"),
    ("messages", "is_post", sa.Boolean(), "false"),
    ("messages", "mention_ids", sa.JSON(), "[]"),
    ("participants", "role", sa.Text(), "ASK"),
    ("participants", "in_space", sa.Boolean(), "false"),
    ("sessions", "mode", sa.Text(), "UNDECIDED"),
    ("sessions", "is_space", sa.Boolean(), "false"),
    ("sessions", "invited_count", sa.Integer(), "0"),
    ("sessions", "has_others_words", sa.Boolean(), "false"),
]
OPTIONAL: list[tuple[str, str, Any]] = [
    ("members", "custom_permissions", sa.ARRAY(sa.Text())),
    ("messages", "speaker", sa.Text()),
    ("messages", "credential_id", ID),
    ("turns", "credential_id", ID),
    ("participants", "invited_at", INSTANT),
    ("participants", "note", sa.Text()),
    ("sessions", "mode_set_by_id", ID),
    ("tool_calls", "definition_id", ID),
]


def upgrade() -> None:
    for table, name, kind, value in FILLED:
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=value))
    for table, name, kind in OPTIONAL:
        op.add_column(table, sa.Column(name, kind))
    op.alter_column("usage", "turn_id", nullable=True)
    for name, condition in (("in_spaces", "in_space"), ("invited", "invited_at IS NOT NULL")):
        op.create_index(
            f"participants_{name}",
            "participants",
            ["member_id", "session_id"],
            postgresql_where=sa.text(condition),
        )
    hides = sa.text("(config ->> 'hide_tool_details') = 'true'")
    op.create_index("definitions_hiding", "definitions", ["id"], postgresql_where=hides)
    op.create_table(
        "shares",
        sa.Column("definition_id", ID, sa.ForeignKey("definitions.id"), primary_key=True),
        sa.Column("member_id", ID, sa.ForeignKey("members.id"), primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("level", sa.Text(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
    )
    op.create_table(
        "audit_log",
        sa.Column("id", ID, primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("actor_id", ID),
        sa.Column("credential_id", ID),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("target_id", ID, nullable=False),
        sa.Column("detail", sa.JSON(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
    )
    op.create_index("audit_log_by_workspace", "audit_log", ["workspace_id", "id"])
    op.execute(
        "UPDATE tool_calls SET definition_id = sessions.definition_id FROM sessions "
        "WHERE sessions.id = session_id AND sessions.definition_id IS NOT NULL"
    )
    op.execute(  # so far, only the editors of a run without a person could write in another's
        "UPDATE sessions SET has_others_words = true WHERE owner_id IS NULL AND EXISTS "
        "(SELECT FROM messages WHERE session_id = sessions.id AND author_id IS NOT NULL)"
    )
