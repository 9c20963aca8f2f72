"""Keep the case of indexed titles, which a database of another locale lowers differently"""

from alembic import op

revision = "0040"
down_revision = "0039"

STATEMENTS = (
    "DROP INDEX titles_by_part",
    "TRUNCATE session_titles",
    """
    INSERT INTO session_titles
    SELECT id, audience(invited_count, owner_id, workspace_id), title, false FROM sessions
    WHERE title IS NOT NULL AND audience(invited_count, owner_id, workspace_id) <> ''
    """,
    """
    CREATE INDEX titles_by_part ON session_titles USING gin (name_parts(audience, lower(title)))
    WITH (fastupdate = off) WHERE is_indexed
    """,
    # It tests for a change itself: Postgres would parse a WHEN clause for every statement.
    """
    CREATE OR REPLACE FUNCTION copy_title() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF NEW.title IS NOT DISTINCT FROM OLD.title AND (NEW.title IS NULL OR (
            NEW.invited_count = OLD.invited_count AND NEW.owner_id IS NOT DISTINCT FROM OLD.owner_id
        )) THEN
            RETURN NULL;
        ELSIF NEW.title IS NULL OR (NEW.owner_id IS NULL AND NEW.invited_count = 0) THEN
            DELETE FROM session_titles WHERE session_id = NEW.id;
        ELSE
            INSERT INTO session_titles VALUES (
                NEW.id, audience(NEW.invited_count, NEW.owner_id, NEW.workspace_id),
                NEW.title, false
            ) ON CONFLICT (session_id) DO UPDATE
            SET audience = excluded.audience, title = excluded.title, is_indexed = false;
        END IF;
        RETURN NULL;
    END $$
    """,
)


def upgrade() -> None:
    for statement in STATEMENTS:
        op.execute(statement)
