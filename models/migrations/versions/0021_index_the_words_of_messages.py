"""Index the words of messages"""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"

ID = sa.Text(collation="C")
QUEUE = "INSERT INTO unindexed_messages (workspace_id, message_id)"
STATEMENTS = (
    """
    CREATE FUNCTION search_terms(workspace_id text, words text) RETURNS tsvector
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 1000 AS $$ BEGIN
        IF octet_length(words) > 900000 THEN
            RETURN array_to_tsvector(ARRAY[workspace_id, '_any']);
        END IF;
        RETURN array_to_tsvector(string_to_array(workspace_id || rtrim(words), ' '));
    END $$
    """,
    "CREATE INDEX words_by_term ON message_words USING gin (search_terms(workspace_id, words))",
    f"""
    CREATE FUNCTION queue_new_messages() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        {QUEUE} SELECT workspace_id, id FROM added;
        RETURN NULL;
    END $$
    """,
    """
    CREATE TRIGGER queue_new_messages AFTER INSERT ON messages REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION queue_new_messages()
    """,
    f"""
    CREATE FUNCTION queue_changed_message() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        {QUEUE} VALUES (NEW.workspace_id, NEW.id);
        RETURN NULL;
    END $$
    """,
    """
    CREATE TRIGGER queue_changed_message AFTER UPDATE OF parts, removed_at ON messages FOR EACH ROW
    WHEN (OLD.removed_at IS DISTINCT FROM NEW.removed_at OR OLD.parts::text <> NEW.parts::text)
    EXECUTE FUNCTION queue_changed_message()
    """,
    f"{QUEUE} SELECT workspace_id, id FROM messages WHERE removed_at IS NULL ORDER BY id",
)


def upgrade() -> None:
    op.create_table(
        "message_words",
        sa.Column("message_id", ID, primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column(
            "session_id", ID, sa.ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
    )
    for name, first in (("words_by_session", "session_id"), ("words_by_time", "workspace_id")):
        op.create_index(name, "message_words", [first, "created_at", "message_id"])
    op.create_table(
        "unindexed_messages",
        sa.Column("number", sa.BigInteger(), primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("message_id", ID, nullable=False),
    )
    op.create_index(
        "sessions_without_owner",
        "sessions",
        ["workspace_id"],
        postgresql_where=sa.text("owner_id IS NULL"),
    )
    for statement in STATEMENTS:
        op.execute(statement)
