"""Add outgoing webhooks"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

# Triggers record an event in the transaction of its cause, whichever statement that is.
# Admins read payloads, so these name each field, and none that can hold what anyone wrote.
FUNCTIONS = [
    """
    CREATE FUNCTION endpoints_wanting(workspace text, wanted text) RETURNS SETOF endpoints
    LANGUAGE sql STABLE AS $$
        SELECT * FROM endpoints WHERE workspace_id = workspace AND enabled AND wanted = ANY(events)
    $$
    """,
    """
    CREATE FUNCTION payload_time(instant timestamptz) RETURNS text LANGUAGE sql STABLE AS $$
        SELECT to_char(instant AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
    $$
    """,
    """
    CREATE FUNCTION payload_usage(used json) RETURNS json LANGUAGE sql STABLE AS $$
        SELECT json_build_object(
            'inputTokens', used->'input_tokens', 'outputTokens', used->'output_tokens',
            'cachedTokens', used->'cached_tokens', 'reasoningTokens', used->'reasoning_tokens',
            'costUsd', used->'cost_usd', 'estimated', used->'estimated')
    $$
    """,
    """
    CREATE FUNCTION payload_person(member text) RETURNS json LANGUAGE sql STABLE AS $$
        SELECT json_build_object('id', id, 'externalId', external_id) FROM members WHERE id = member
    $$
    """,
    """
    CREATE FUNCTION add_deliveries(workspace text, wanted text, instant timestamptz, data json)
    RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO deliveries (
            id, endpoint_id, event, payload, status, attempts, failures, next_attempt_at, created_at
        )
        SELECT
            'dlv_' || to_hex((extract(epoch FROM clock_timestamp()) * 1e9)::bigint)
                || right(gen_random_uuid()::text, 10),
            id,
            wanted,
            json_build_object(
                'type', replace(lower(wanted), '_', '.'), 'timestamp', payload_time(instant),
                'workspaceId', workspace, 'data', data),
            'PENDING', 0, 0, now(), now()
        FROM endpoints_wanting(workspace, wanted);
    END $$
    """,
    """
    CREATE FUNCTION deliver_run() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF EXISTS (SELECT FROM endpoints_wanting(NEW.workspace_id, 'RUN_ENDED')) THEN
            PERFORM add_deliveries(NEW.workspace_id, 'RUN_ENDED', NEW.ended_at, json_build_object(
                'runId', NEW.id, 'definitionId', NEW.definition_id, 'sessionId', NEW.session_id,
                'source', NEW.source, 'status', NEW.status, 'errorCode', NEW.error->'code',
                'usage', payload_usage(NEW.usage), 'person', payload_person(NEW.acts_for_id)));
        END IF;
        RETURN NULL;
    END $$
    """,
    """
    CREATE FUNCTION deliver_turn() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF EXISTS (SELECT FROM endpoints_wanting(NEW.workspace_id, 'TURN_ENDED')) THEN
            PERFORM add_deliveries(NEW.workspace_id, 'TURN_ENDED', NEW.ended_at, json_build_object(
                'turnId', NEW.id, 'sessionId', id, 'sessionKind', kind,
                'definitionId', definition_id, 'outcome', NEW.outcome,
                'errorCode', NEW.error->'code', 'usage', payload_usage(NEW.usage),
                'person', payload_person(NEW.acts_for_id)))
            FROM sessions WHERE id = NEW.session_id;
        END IF;
        RETURN NULL;
    END $$
    """,
    """
    CREATE FUNCTION deliver_approval() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF EXISTS (SELECT FROM endpoints_wanting(NEW.workspace_id, 'APPROVAL_REQUESTED')) THEN
            PERFORM add_deliveries(
                NEW.workspace_id, 'APPROVAL_REQUESTED', NEW.created_at, json_build_object(
                'approvalId', NEW.id, 'turnId', NEW.turn_id, 'sessionId', id, 'runId', run_id,
                'definitionId', definition_id, 'expiresAt', payload_time(NEW.expires_at),
                'person', payload_person(NEW.decider_id)))
            FROM sessions WHERE id = NEW.session_id;
        END IF;
        RETURN NULL;
    END $$
    """,
]
TRIGGERS = [
    ("run", "INSERT", "runs", "NEW.ended_at IS NOT NULL"),
    ("run", "UPDATE", "runs", "OLD.ended_at IS NULL AND NEW.ended_at IS NOT NULL"),
    # A turn is always written open first. One that is stopped while parked ends a second time.
    ("turn", "UPDATE", "turns", "NEW.outcome IS DISTINCT FROM OLD.outcome"),
    ("approval", "INSERT", "waits", "NEW.kind = 'APPROVAL' AND NEW.state = 'OPEN'"),
]


def upgrade() -> None:
    op.create_table(
        "endpoints",
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("workspace_id", sa.Text(collation="C"), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("events", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("gone_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("secret_version", sa.Integer(), nullable=False),
        sa.Column("oldest_secret_version", sa.Integer(), nullable=False),
        sa.Column("overlap_ends_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("endpoints_by_workspace", "endpoints", ["workspace_id"])
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("endpoint_id", sa.Text(collation="C"), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("payload", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("last_attempt_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("http_status", sa.Integer(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("next_attempt_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("deliveries_by_endpoint", "deliveries", ["endpoint_id", "id"])
    op.create_index("deliveries_by_status", "deliveries", ["endpoint_id", "status", "id"])
    op.create_index("deliveries_by_age", "deliveries", ["created_at"])
    op.create_index(
        "deliveries_due",
        "deliveries",
        ["endpoint_id", "next_attempt_at"],
        postgresql_where=sa.text("next_attempt_at IS NOT NULL"),
    )
    for function in FUNCTIONS:
        op.execute(function)
    for subject, change, table, condition in TRIGGERS:
        op.execute(
            f"CREATE TRIGGER deliver_on_{change.lower()} AFTER {change} ON {table} "
            f"FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION deliver_{subject}()"
        )
