"""Index the filters of sessions and members"""

from alembic import op

revision = "0038"
down_revision = "0037"

STATEMENTS = (
    # Whose lists a session can be in: its owner's, or those of anyone in its workspace.
    # Without an owner it is in nobody's, but a key of `listed_metadata` cannot be null.
    """
    CREATE FUNCTION audience(invited integer, owner text, workspace text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT CASE WHEN invited = 0 THEN coalesce(owner, '') ELSE workspace END $$
    """,
    """
    CREATE INDEX sessions_by_state ON sessions (
        audience(invited_count, owner_id, workspace_id), kind, (archived_at IS NOT NULL),
        work_mode, phase, coalesce(last_outcome, ''), definition_id
    )
    """,
    # Long metadata is indexed as `true`, which bounds what each commit of a turn adds.
    """
    CREATE FUNCTION listed_metadata(audience text, held jsonb) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 1000 AS $$
    BEGIN
        RETURN jsonb_build_object(
            audience, CASE WHEN octet_length(held::text) <= 1000 THEN held ELSE 'true' END
        );
    END $$
    """,
    """
    CREATE INDEX sessions_by_metadata ON sessions USING gin (
        listed_metadata(audience(invited_count, owner_id, workspace_id), client_metadata)
        jsonb_path_ops
    ) WITH (fastupdate = off) WHERE client_metadata IS NOT NULL
    """,
    """
    CREATE FUNCTION name_parts(workspace text, whole text) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 1000 AS $$
    DECLARE parts text[] := '{}';
    BEGIN
        FOR start IN 1..length(whole) - 2 LOOP
            parts := parts || (workspace || substr(whole, start, 3));
        END LOOP;
        RETURN parts;
    END $$
    """,
    """
    CREATE INDEX members_by_name_part ON members USING gin (name_parts(workspace_id, lower(name)))
    WITH (fastupdate = off)
    """,
    "CREATE INDEX members_by_status ON members (workspace_id, status, lower(name), id)",
    "CREATE INDEX members_by_role ON members (workspace_id, role, lower(name), id)",
    """
    CREATE INDEX members_by_custom_role ON members (custom_role_id, lower(name), id)
    WHERE custom_role_id IS NOT NULL
    """,
)


def upgrade() -> None:
    for statement in STATEMENTS:
        op.execute(statement)
