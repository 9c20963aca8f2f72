"""What is due and has not been taken, in the whole installation."""

from typing import Any

from sqlalchemy import ColumnElement, Select, column, func, literal_column, select, table, union_all

from infra.database import Queries, Statement, as_record
from infra.metrics import Family, Sample
from models.deliveries import deliveries, endpoints
from models.jobs import RunTurn
from models.runs import RunStatus, runs

_jobs = table("pgqueuer", column("status"), column("entrypoint"), column("execute_after"))


def _queue(
    name: str, since: ColumnElement[Any], *waits: ColumnElement[bool]
) -> Select[Any, Any, Any]:
    return select(
        literal_column(f"'{name}'").label("queue"),
        func.count().label("size"),
        func.coalesce(func.extract("epoch", func.now() - func.min(since)), 0).label("age"),
    ).where(since <= func.now(), *waits)


_untaken = _jobs.c.status == literal_column("'queued'")
_is_turn = _jobs.c.entrypoint == RunTurn.__name__
_is_owed = deliveries.c.endpoint_id.in_(select(endpoints.c.id).where(endpoints.c.enabled))
_QUEUES = Statement(
    union_all(
        _queue("turns", _jobs.c.execute_after, _untaken, _is_turn),
        _queue("jobs", _jobs.c.execute_after, _untaken, ~_is_turn),
        _queue(
            "runs", runs.c.created_at, runs.c.ended_at.is_(None), runs.c.status == RunStatus.QUEUED
        ),
        _queue("deliveries", deliveries.c.next_attempt_at, _is_owed),
    ),
    as_record,
)


async def read_backlog(db: Queries) -> list[Family]:
    queues = await db.all(_QUEUES)

    def family(name: str, help: str, key: str) -> Family:
        samples = [Sample(name, {"queue": each["queue"]}, float(each[key])) for each in queues]
        return Family(name, "gauge", help, samples)

    return [
        family("antiphon_backlog", "What is due, and waits to be taken.", "size"),
        family("antiphon_backlog_age_seconds", "How long the oldest of that has been due.", "age"),
    ]
