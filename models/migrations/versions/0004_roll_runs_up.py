"""Roll runs up"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

KEY = "workspace_id, dimension, starts_at, key, definition_kind"
MEASURES = {
    "run_count": sa.BigInteger,
    "completed_count": sa.BigInteger,
    "failed_count": sa.BigInteger,
    "unpriced_count": sa.BigInteger,
    "input_tokens": sa.BigInteger,
    "output_tokens": sa.BigInteger,
    "cost_usd": sa.Numeric,
    "durations": sa.Numeric,
}
COLUMNS = f"{KEY}, {', '.join(MEASURES)}"
SUMS = ", ".join(f"sum({name}) AS {name}" for name in MEASURES)
NOT_ALL_ZERO = " OR ".join(f"sum({name}) <> 0" for name in MEASURES)

MEASURE = """
CREATE FUNCTION measure_run(sign int, status text, usage json, took interval)
RETURNS TABLE (
    run_count int, completed_count int, failed_count int, unpriced_count int,
    input_tokens bigint, output_tokens bigint, cost_usd numeric, durations numeric
) LANGUAGE sql STABLE AS $$
    SELECT sign, sign * (status = 'COMPLETED')::int, sign * (status = 'FAILED')::int,
        sign * (spent.cost_usd IS NULL)::int,
        sign * spent.input_tokens, sign * spent.output_tokens, sign * coalesce(spent.cost_usd, 0),
        CASE WHEN status IN ('COMPLETED', 'FAILED') AND took IS NOT NULL THEN (
            sign::text || 'e'
            || (8 * round(ln(greatest(date_part('epoch', took) * 1000, 1)) / ln(1.1::float))::int)
        )::numeric ELSE 0 END
    FROM json_to_record(usage) AS spent(input_tokens bigint, output_tokens bigint, cost_usd numeric)
$$
"""
STAMP = """
CREATE FUNCTION stamp_run() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.updated_at = clock_timestamp();
    RETURN NEW;
END $$
"""


def roll_up(**signs: int) -> str:
    """Adds the runs of these tables, merging with whichever rows of totals nobody else holds."""
    changed = " UNION ALL ".join(
        f"""SELECT {sign} AS sign, workspace_id, definition_id, definition_kind, source, status,
            model, usage, created_at, ended_at - started_at AS took FROM {table}"""
        for table, sign in signs.items()
    )
    return f"""
    WITH change AS (
        SELECT workspace_id, dimension, date_bin(width, created_at, 'epoch') AS starts_at,
            key COLLATE "C" AS key, definition_kind, {SUMS}
        FROM ({changed}) AS run, measure_run(sign, status, usage, took), LATERAL (VALUES
            ('DEFINITION', definition_id, interval '24 hours'),
            ('MODEL', coalesce(model, ''), interval '15 minutes'),
            ('SOURCE', source, interval '15 minutes'),
            ('STATUS', status, interval '15 minutes')
        ) AS slot(dimension, key, width)
        WHERE status <> 'SKIPPED'
        GROUP BY 1, 2, 3, 4, 5 HAVING {NOT_ALL_ZERO}
    ), taken AS (
        DELETE FROM run_totals WHERE ctid = ANY(ARRAY(
            SELECT free.ctid FROM change, LATERAL (
                SELECT ctid FROM run_totals
                WHERE ({KEY}) = (change.{KEY.replace(", ", ", change.")})
                FOR UPDATE SKIP LOCKED
            ) AS free
        )) RETURNING {COLUMNS}
    )
    INSERT INTO run_totals ({COLUMNS})
    SELECT {KEY}, {SUMS} FROM (TABLE change UNION ALL TABLE taken) AS parts
    GROUP BY 2, 1, 3, 4, 5 HAVING {NOT_ALL_ZERO}
    """


def upgrade() -> None:
    instant = sa.DateTime(timezone=True)
    op.add_column(
        "runs", sa.Column("updated_at", instant, nullable=False, server_default=sa.func.now())
    )
    op.alter_column("runs", "updated_at", server_default=None)
    op.create_index("runs_by_change", "runs", ["workspace_id", "updated_at"])
    op.create_index(
        "runs_by_status", "runs", ["workspace_id", "definition_kind", "status", "created_at", "id"]
    )
    op.create_table(
        "run_totals",
        sa.Column("workspace_id", sa.Text(collation="C"), nullable=False),
        sa.Column("dimension", sa.Text(collation="C"), nullable=False),
        sa.Column("starts_at", instant, nullable=False),
        sa.Column("key", sa.Text(collation="C"), nullable=False),
        sa.Column("definition_kind", sa.Text(), nullable=False),
        *(sa.Column(name, kind(), nullable=False) for name, kind in MEASURES.items()),
    )
    op.create_index(
        "run_totals_by_time",
        "run_totals",
        ["workspace_id", "dimension", "starts_at", "key"],
        postgresql_include=["run_count", "failed_count"],
    )
    op.execute(MEASURE)
    op.execute(STAMP)
    op.execute(
        "CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON runs "
        "FOR EACH ROW EXECUTE FUNCTION stamp_run()"
    )
    op.execute(roll_up(runs=1))
    for event, signs in {
        "insert": {"new_runs": 1},
        "update": {"new_runs": 1, "old_runs": -1},
        "delete": {"old_runs": -1},
    }.items():
        # A plan is kept, and one that was made while the totals were few would scan them all.
        op.execute(
            f"CREATE FUNCTION roll_up_{event}() RETURNS trigger LANGUAGE plpgsql "
            "SET enable_seqscan = off SET jit = off "
            f"AS $$ BEGIN {roll_up(**signs)}; RETURN NULL; END $$"
        )
        tables = " ".join(f"{name[:3]} TABLE AS {name}" for name in signs)
        op.execute(
            f"CREATE TRIGGER roll_up_{event} AFTER {event} ON runs REFERENCING {tables} "
            f"FOR EACH STATEMENT EXECUTE FUNCTION roll_up_{event}()"
        )
