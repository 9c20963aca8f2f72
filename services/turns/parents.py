"""What a sub-agent's step needs to know of its parent."""

from dataclasses import dataclass

from sqlalchemy import bindparam, exists, func, select

from infra.database import Queries, Record, Statement
from models.base import ID
from models.runs import Run, runs
from models.sessions import Session, SessionKind, sessions
from models.tokens import Usage
from models.tools import ApprovalMode
from models.turns import Failure
from models.waits import WaitState, waits
from services.access import ONE_ID

_NOT_AWAITED = Failure("NOT_AWAITED", "Its parent no longer waits for it.", retryable=False)


@dataclass(frozen=True, slots=True)
class Parent:
    kind: SessionKind | None = None
    run: Run | None = None  # with all that its sub-agents have used so far
    denial: Failure | None = _NOT_AWAITED  # which holds before the job that stops the child runs
    approval_mode: ApprovalMode | None = None


def _read(record: Record) -> Parent:
    if run := record["run"] and Run(**record["run"]):
        run.usage = sum((Usage(**each) for each in record["unreported"] or ()), run.usage)
    return Parent(record["kind"], run, None, ApprovalMode(record["approval_mode"]))


_siblings = sessions.alias()
_unreported = select(func.json_agg(_siblings.c.unreported)).where(
    _siblings.c.parent_id == ONE_ID, _siblings.c.unreported.is_not(None)
)
_waits_for_it = exists().where(
    waits.c.session_id == ONE_ID,
    waits.c.read_at.is_(None),
    waits.c.child_id == bindparam("child", type_=ID),
    waits.c.state == WaitState.OPEN,
)
_WAITING = Statement(
    select(
        sessions.c.kind,
        sessions.c.approval_mode,
        func.to_json(runs.table_valued()).label("run"),
        _unreported.scalar_subquery().label("unreported"),
    )
    .outerjoin_from(sessions, runs, runs.c.id == sessions.c.run_id)
    .where(sessions.c.id == ONE_ID, sessions.c.deleted_at.is_(None), _waits_for_it),
    _read,
)


async def parent_of(db: Queries, session: Session) -> Parent:
    """A session without one stands in for it."""
    if session.parent_id is None:
        return Parent(session.kind, None, None)
    return await db.first(_WAITING, wanted=session.parent_id, child=session.id) or Parent()
