"""Made-up definitions and runs, for a database that exists to be looked at."""

from sqlalchemy import insert

from infra.database import Database
from models.agents import (
    AgentStatus,
    Config,
    Definition,
    DefinitionKind,
    Version,
    definitions,
    versions,
)
from models.base import new_id
from models.people import Member

DAYS = 183
# Each definition has its own pace, duration and failure rate, and they are busier of late.
_RUNS = """
WITH drawn AS MATERIALIZED (
    SELECT n, 1 + floor(cardinality($1::text[]) * random() ^ 1.3)::int AS place,
        now() - interval '1 hour' - interval '24 hours' * $3::int * random() ^ 1.2 AS at,
        random() AS luck, random() AS origin, floor(random() * 3)::int AS tier,
        exp(random() + random() + random()) AS size
    FROM generate_series(1, $2::int) AS n
), shaped AS (
    SELECT *, (300 * size)::int AS sent, (40 * size)::int AS written, CASE
        WHEN luck < 0.02 + 0.02 * (place % 5) THEN 'FAILED'
        WHEN luck > 0.99 THEN 'CANCELLED' ELSE 'COMPLETED' END AS outcome
    FROM drawn
)
INSERT INTO runs (
    id, workspace_id, definition_id, definition_kind, version, source, acts_for_id, depth, status,
    output, error, model, usage, steps, corrections, critiques, created_at, started_at, ended_at
)
SELECT 'run_' || to_hex((extract(epoch FROM at) * 1e9)::bigint) || lpad(to_hex(n), 10, '0'),
    workspace_id, id, kind, 1,
    CASE WHEN origin < 0.6 THEN 'SCHEDULE' WHEN origin < 0.95 THEN 'TRIGGER' ELSE 'MANUAL' END,
    owner_id, 0, outcome,
    CASE WHEN outcome = 'COMPLETED' THEN '"Sample output. No model was called."'::json END,
    CASE WHEN outcome = 'FAILED' THEN json_build_object(
        'code', (ARRAY['PROVIDER_RATE_LIMITED', 'PROVIDER_UNAVAILABLE'])[1 + tier / 2],
        'message', (ARRAY['Sample: too many requests.', 'Sample: no answer.'])[1 + tier / 2],
        'retryable', true
    ) END,
    (ARRAY['sample:small', 'sample:medium', 'sample:large'])[1 + tier],
    json_build_object(
        'input_tokens', sent, 'output_tokens', written, 'cached_tokens', 0,
        'cache_write_tokens', 0, 'reasoning_tokens', 0,
        'cost_usd', round((sent + 5 * written) * (1 + 2 * tier) / 1e6, 6), 'estimated', false
    ),
    1, 0, 0, at, at, at + interval '1 second' * size * (1 + place % 4)
FROM shaped JOIN definitions ON id = ($1::text[])[place] ORDER BY at
"""


async def add_sample_definition(
    db: Database, owner: Member, kind: DefinitionKind, name: str, instructions: str
) -> str:
    """It has no trigger and no schedule, so it is off."""
    config = Config(
        name=f"Sample: {name}",
        description="Sample data from `antiphon demo`.",
        instructions=instructions,
    )
    row = Definition(
        id=new_id("agt" if kind == DefinitionKind.AGENT else "rtn"),
        workspace_id=owner.workspace_id,
        kind=kind,
        owner_id=owner.id,
        name=config.name,
        status=AgentStatus.ACTIVE,
        version=1,
        config=config,
    )
    version = Version(definition_id=row.id, number=1, workspace_id=row.workspace_id, config=config)
    await db.run(insert(definitions).values(row.model_dump()))
    await db.run(insert(versions).values(version.model_dump()))
    return row.id


async def add_sample_runs(db: Database, definition_ids: list[str], count: int) -> None:
    """Ended runs with no sessions, over the last half year."""
    await db.runner.execute(_RUNS, definition_ids, count, DAYS)
    await db.runner.execute("VACUUM ANALYZE runs, run_totals, run_facts")
