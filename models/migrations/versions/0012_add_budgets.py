"""Add budgets"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

ID = sa.Text(collation="C")
KEYS: dict[str, Any] = {"member_id": ID, "day": sa.Date(), "model": ID, "definition_id": ID}
MEASURES = (
    *("calls", "unpriced_calls", "estimated_calls"),
    *("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens", "cost_usd"),
)
COLUMNS = ", ".join(["workspace_id", *KEYS, *MEASURES])
OF_CALL = """
    call.workspace_id, coalesce(call.member_id, ''), (call.created_at AT TIME ZONE 'UTC')::date,
    call.model, coalesce(call.definition_id, ''), 1, (call.cost_usd IS NULL)::int,
    call.estimated::int, call.input_tokens, call.output_tokens, call.cached_tokens,
    call.reasoning_tokens, coalesce(call.cost_usd, 0)::numeric
"""
COUNT = f"""
CREATE FUNCTION count_call() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO usage_pending ({COLUMNS}) VALUES ({OF_CALL.replace("call.", "NEW.")});
    RETURN NULL;
END $$
"""
FILL = f"""
INSERT INTO usage_days (split, {COLUMNS})
SELECT model IS NOT NULL, workspace_id, coalesce(member_id, '*'), day, coalesce(model, '*'),
    coalesce(definition_id, '*'), {", ".join(f"sum({name})" for name in MEASURES)}
FROM (SELECT {OF_CALL} FROM usage AS call) AS counted ({COLUMNS})
GROUP BY workspace_id, day, CUBE (member_id, (model, definition_id))
"""
HOLDS_CONTENT = (
    "ended_at IS NOT NULL AND "
    "(input IS NOT NULL OR output IS NOT NULL OR error ->> 'message' <> 'Removed by retention.')"
)


def create_totals(name: str, *more: Any) -> None:
    kinds = KEYS | dict.fromkeys(MEASURES, sa.BigInteger()) | {"cost_usd": sa.Numeric()}
    columns = [sa.Column(column, kind, nullable=False) for column, kind in kinds.items()]
    op.create_table(name, sa.Column("workspace_id", ID, nullable=False), *columns, *more)


def upgrade() -> None:
    op.create_table(
        "budgets",
        sa.Column("id", ID, primary_key=True),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("holder", ID, nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("period", sa.Text(), nullable=False),
        sa.Column("amount", sa.Float(), nullable=False),
    )
    op.create_index(
        "budgets_once", "budgets", ["workspace_id", "holder", "unit", "period"], unique=True
    )
    op.create_index("budgets_listed", "budgets", ["workspace_id", "id"])
    op.create_table(
        "retentions",
        sa.Column("workspace_id", ID, primary_key=True),
        sa.Column("quiet_days", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index(
        "runs_with_content",
        "runs",
        ["workspace_id", "ended_at"],
        postgresql_where=sa.text(HOLDS_CONTENT),
    )
    create_totals("usage_pending")
    # It is often empty, and to give its pages back, a vacuum would lock every turn out.
    op.execute("ALTER TABLE usage_pending SET (vacuum_truncate = false)")
    op.create_index("usage_pending_by_member", "usage_pending", ["workspace_id", "member_id"])
    create_totals("usage_days", sa.Column("split", sa.Boolean(), nullable=False))
    op.execute(COUNT)
    # The trigger's lock holds writers back until the commit, so no call is missed or counted twice.
    op.execute(
        "CREATE TRIGGER count_call AFTER INSERT ON usage FOR EACH ROW EXECUTE FUNCTION count_call()"
    )
    op.execute(FILL)
    op.create_primary_key("usage_days_pkey", "usage_days", ["workspace_id", "split", *KEYS])
    op.create_index(
        "usage_days_whole",
        "usage_days",
        ["workspace_id", "day"],
        postgresql_where=sa.text("NOT split"),
    )
