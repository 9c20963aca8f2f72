"""Pack the facts of runs"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

PACK = """
CREATE FUNCTION pack_run(status text, usage json, created_at timestamptz, took interval)
RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN status <> 'SKIPPED' THEN
        int4send(floor(date_part('epoch', date_trunc('second', created_at)) / 900)::int)
        || int2send(CASE WHEN status IN ('COMPLETED', 'FAILED') AND took IS NOT NULL
            THEN 1 + round(ln(greatest(date_part('epoch', took) * 1000, 1)) / ln(1.1::float))
            ELSE 0 END::smallint)
        || CASE status WHEN 'COMPLETED' THEN 'C' WHEN 'FAILED' THEN 'F' ELSE '-' END::bytea
        || CASE WHEN usage ->> 'cost_usd' IS NULL THEN 'U' ELSE '-' END::bytea
        || int8send(coalesce((usage ->> 'input_tokens')::bigint, 0))
        || int8send(coalesce((usage ->> 'output_tokens')::bigint, 0))
        || float8send(coalesce((usage ->> 'cost_usd')::float, 0))
    END
$$
"""
KEPT = "definition_id, created_at, facts"


def facts_of(run: str) -> str:
    return (
        f"{run}.definition_id, {run}.created_at, "
        f"pack_run({run}.status, {run}.usage, {run}.created_at, {run}.ended_at - {run}.started_at)"
    )


def add(table: str) -> str:
    return f"INSERT INTO run_facts (run_id, {KEPT}) SELECT id, {facts_of(table)} FROM {table}"


def upgrade() -> None:
    op.create_table(
        "run_facts",
        sa.Column("run_id", sa.Text(collation="C"), primary_key=True),
        sa.Column("definition_id", sa.Text(collation="C"), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("facts", sa.LargeBinary(), nullable=True),
    )
    op.execute(PACK)
    update = (
        f"UPDATE run_facts SET ({KEPT}) = ({facts_of('NEW')}) "
        f"WHERE run_id = NEW.id AND ({KEPT}) IS DISTINCT FROM ({facts_of('NEW')})"
    )
    for event, each, statement in (
        ("insert", "REFERENCING NEW TABLE AS new_runs FOR EACH STATEMENT", add("new_runs")),
        ("update", "FOR EACH ROW", update),
        ("delete", "FOR EACH ROW", "DELETE FROM run_facts WHERE run_id = OLD.id"),
    ):
        # A plan is kept, and one that was made while the facts were few would scan them all.
        op.execute(
            f"CREATE FUNCTION pack_{event}() RETURNS trigger LANGUAGE plpgsql "
            "SET enable_seqscan = off SET jit = off "
            f"AS $$ BEGIN {statement}; RETURN NULL; END $$"
        )
        op.execute(
            f"CREATE TRIGGER pack_{event} AFTER {event} ON runs {each} "
            f"EXECUTE FUNCTION pack_{event}()"
        )
    op.execute(add("runs"))  # after the triggers, whose lock keeps writers out
    op.create_index(
        "run_facts_by_definition",
        "run_facts",
        ["definition_id", "created_at"],
        postgresql_include=["facts"],
    )
