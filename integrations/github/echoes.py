"""Finds the run that may have caused an event, so that a chain of them ends.

GitHub reports what an agent does as its person's own doing, so this goes by who and when.
"""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy import Text, bindparam, cast, exists, func, or_, select
from sqlalchemy.dialects.postgresql import JSONB

from infra.database import Queries, Statement
from integrations.common.events import Event
from integrations.github.granting import grant_of
from integrations.github.kinds import KINDS
from integrations.github.reading import is_by_hand, subject_of, text_at
from models.agents import definitions
from models.base import INSTANT
from models.integrations import Installation, linked_accounts
from models.runs import Cause, runs
from models.sessions import sessions
from models.tools import tool_calls
from services.access import ONE_ID, WORKSPACE
from services.tools.sandbox import RUN_COMMAND

ECHO = timedelta(minutes=1)  # from the end of a command to GitHub's word of what it did
_CLOCKS_DIFFER = timedelta(seconds=5)
_CHECKS_LAST = timedelta(days=1)
_RUNS_REST = timedelta(hours=1)  # a working run's row changes more often than this

_SINCE = bindparam("since", type_=INSTANT)
_call, _account = tool_calls.c, linked_accounts.c
_is_granted = exists().where(
    definitions.c.id == runs.c.definition_id,
    func.jsonb_exists(
        cast(definitions.c.config.op("->")("tool_groups"), JSONB), bindparam("grant", type_=Text)
    ),
)
_acts_for_sender = exists().where(
    _account.installation_id == ONE_ID,
    _account.member_id == runs.c.acts_for_id,
    _account.external_id == bindparam("sender", type_=Text),
)
_in_thread = runs.c.input.op("->>", return_type=Text)("thread") == bindparam("thread", type_=Text)
_ran_a_command = exists().where(
    or_(sessions.c.id == runs.c.session_id, sessions.c.parent_id == runs.c.session_id),
    _call.session_id == sessions.c.id,
    _call.name == RUN_COMMAND,
    _call.started_at.between(runs.c.started_at, func.coalesce(runs.c.ended_at, func.now())),
    _call.started_at <= bindparam("until", type_=INSTANT),
    func.coalesce(_call.ended_at >= _SINCE, True),
)
_DEEPEST = Statement(
    select(runs.c.id, runs.c.depth)
    .where(runs.c.workspace_id == WORKSPACE, runs.c.updated_at > bindparam("awake", type_=INSTANT))
    .where(func.coalesce(runs.c.ended_at >= _SINCE, runs.c.started_at.is_not(None)))
    .where(_is_granted, _acts_for_sender | _in_thread, _ran_a_command)
    .order_by(runs.c.depth.desc())
    .limit(1),
    lambda record: Cause(record["id"], None, record["depth"]),
)


async def cause_of(db: Queries, installation: Installation, event: Event) -> Cause | None:
    """A run that had a command going: as the sender or, if that is a bot, about the same thread."""
    if event.sender is None or is_by_hand(event) or (at := _set_off_at(event)) is None:
        return None
    return await db.first(
        _DEEPEST,
        wanted=installation.id,
        workspace=installation.workspace_id,
        grant=grant_of(installation.id),
        sender=event.sender.id,
        thread=event.thread if event.sender.bot else None,
        awake=at - _RUNS_REST,
        since=at - ECHO,
        until=at + _CLOCKS_DIFFER,
    )


def _set_off_at(event: Event) -> datetime | None:
    """Checks end long after the push that began them."""
    if (came := event.received_at) and KINDS[kind := event.names[0]].family == "ci":
        subject = subject_of(kind, event.payload)
        for path in ("commit.commit.committer.date", "check_suite.created_at", "created_at"):
            with suppress(ValueError, OverflowError):
                began = datetime.fromisoformat(text_at(subject, path)).astimezone(UTC)
                if came - _CHECKS_LAST < began < came:
                    return began
    return came
