"""Add audiences"""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

# Admins read payloads, and not even they see a private definition.
HIDE_PRIVATE = """
    CREATE FUNCTION hide_private() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE data jsonb := NEW.payload->'data';
    BEGIN
        IF EXISTS (
            SELECT FROM definitions WHERE id = data->>'definitionId' AND visibility = 'PRIVATE'
        ) THEN
            data := jsonb_set(data, '{definitionId}', 'null');
            data := jsonb_set(data, '{errorCode}', 'null', create_if_missing => false);
            NEW.payload := jsonb_set(NEW.payload::jsonb, '{data}', data);
        END IF;
        RETURN NEW;
    END $$
"""


def upgrade() -> None:
    op.add_column(
        "definitions", sa.Column("run_for", sa.Text(), nullable=False, server_default="AUTHOR")
    )
    op.add_column(
        "runs", sa.Column("for_audience", sa.Boolean(), nullable=False, server_default="false")
    )
    op.add_column("triggers", sa.Column("taken_over_at", sa.DateTime(timezone=True)))
    op.drop_index("definitions_agent_name", "definitions")
    op.create_index(
        "definitions_agent_name",
        "definitions",
        ["workspace_id", sa.text("lower(name)")],
        unique=True,
        postgresql_where=sa.text(
            "kind = 'AGENT' AND deleted_at IS NULL AND visibility = 'WORKSPACE'"
        ),
    )
    op.execute(HIDE_PRIVATE)
    op.execute(
        "CREATE TRIGGER hide_private BEFORE INSERT ON deliveries "
        "FOR EACH ROW EXECUTE FUNCTION hide_private()"
    )
