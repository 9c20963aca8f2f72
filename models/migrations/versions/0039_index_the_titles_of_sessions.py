"""Index the titles of sessions"""

import sqlalchemy as sa
from alembic import op

revision = "0039"
down_revision = "0038"

ID = sa.Text(collation="C")
STATEMENTS = (
    """
    INSERT INTO session_titles
    SELECT id, audience(invited_count, owner_id, workspace_id), lower(title), false FROM sessions
    WHERE title IS NOT NULL AND audience(invited_count, owner_id, workspace_id) <> ''
    """,
    "CREATE INDEX titles_to_index ON session_titles (audience) WHERE NOT is_indexed",
    """
    CREATE INDEX titles_by_part ON session_titles USING gin (name_parts(audience, title))
    WITH (fastupdate = off) WHERE is_indexed
    """,
    # It tests for a change itself: Postgres would parse a WHEN clause for every statement.
    """
    CREATE FUNCTION copy_title() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF NEW.title IS NOT DISTINCT FROM OLD.title AND (NEW.title IS NULL OR (
            NEW.invited_count = OLD.invited_count AND NEW.owner_id IS NOT DISTINCT FROM OLD.owner_id
        )) THEN
            RETURN NULL;
        ELSIF NEW.title IS NULL OR (NEW.owner_id IS NULL AND NEW.invited_count = 0) THEN
            DELETE FROM session_titles WHERE session_id = NEW.id;
        ELSE
            INSERT INTO session_titles VALUES (
                NEW.id, audience(NEW.invited_count, NEW.owner_id, NEW.workspace_id),
                lower(NEW.title), false
            ) ON CONFLICT (session_id) DO UPDATE
            SET audience = excluded.audience, title = excluded.title, is_indexed = false;
        END IF;
        RETURN NULL;
    END $$
    """,
    """
    CREATE TRIGGER copy_title AFTER INSERT OR UPDATE OF title, invited_count, owner_id ON sessions
    FOR EACH ROW EXECUTE FUNCTION copy_title()
    """,
)


def upgrade() -> None:
    op.create_table(
        "session_titles",
        sa.Column(
            "session_id", ID, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("audience", ID, nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("is_indexed", sa.Boolean(), nullable=False),
    )
    for statement in STATEMENTS:
        op.execute(statement)
