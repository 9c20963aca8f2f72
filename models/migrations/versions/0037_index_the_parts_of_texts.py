"""Index the parts of records' texts"""

from alembic import op

revision = "0037"
down_revision = "0036"

STATEMENTS = (
    # The limits bound what a write adds to the index. Dates and ids are not worth their room.
    r"""
    CREATE FUNCTION record_parts(held jsonb) RETURNS text
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 1000 AS $$
    DECLARE parts text := ''; room integer := 300; key text; whole text;
    BEGIN
        FOR key IN SELECT jsonb_object_keys(held) LOOP
            CONTINUE WHEN jsonb_typeof(held -> key) <> 'string';
            whole := held ->> key;
            IF length(whole) > least(room, 120) OR whole LIKE '____-__-__%'
                OR left(whole, 4) IN ('rec_', 'mem_')
            THEN
                parts := parts || ' %' || key;
                CONTINUE;
            END IF;
            room := room - length(whole);
            whole := translate(lower(whole COLLATE "C"), E' \'\\#', '____');
            FOR start IN 1..length(whole) LOOP
                parts := parts || ' %' || key || '/' || substr(whole, start, 3);
            END LOOP;
        END LOOP;
        RETURN ltrim(parts);
    END $$
    """,
    # The old one goes afterwards, so that records can be read while this is built.
    """
    CREATE INDEX records_by_term_and_part ON records
    USING gin (record_terms(workspace_id, number, terms || record_parts(values)))
    WITH (fastupdate = off)
    """,
    "ALTER INDEX records_by_term_and_part ALTER COLUMN 1 SET STATISTICS 0",
    "DROP INDEX records_by_term",
)


def upgrade() -> None:
    for statement in STATEMENTS:
        op.execute(statement)
