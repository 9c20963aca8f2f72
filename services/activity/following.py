"""Turns "something changed" into the runs, summaries and days that a dashboard must replace."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from infra.database import Statement
from models.agents import DefinitionKind
from models.base import now
from models.runs import Run, runs
from models.signals import activity_topic
from services.access import WORKSPACE, Caller
from services.activity.summaries import (
    MAX_DAYS,
    SINCE,
    UNTIL,
    Day,
    Summary,
    Watched,
    days_of,
    summaries_of,
    watched,
)
from services.context import Context
from services.runs.reading import runs_by_id

OVERLAP = timedelta(seconds=15)  # a run is stamped before its transaction commits
AGEING_SECONDS = 60  # the week's counts also change as runs grow old
RUNS_AT_ONCE = 100

# With only a lower bound, the planner expects a third of all runs, and so reads them all.
_NEVER = datetime.max.replace(tzinfo=UTC)
_STAMPS = Statement(
    select(*runs.c["id", "updated_at"])
    .where(runs.c.workspace_id == WORKSPACE, runs.c.updated_at.between(SINCE, UNTIL))
    .order_by(runs.c.updated_at),
    lambda record: (record["id"], record["updated_at"]),
)


@dataclass(frozen=True, slots=True)
class Change:
    summary: Summary | None = None
    day: Day | None = None
    run: Run | None = None
    removed_definition_id: str | None = None


async def activity_changes(ctx: Context, caller: Caller) -> AsyncGenerator[list[Change], None]:
    """The first change is empty. Whatever happens after it is sent."""
    dashboard = _Dashboard(ctx, caller)
    async with aclosing(ctx.ringer.rings(caller, activity_topic(caller.workspace_id))) as rings:
        await anext(rings)
        await dashboard.begin()
        yield [Change()]
        async for _ in rings:
            changed = await dashboard.changed_runs()
            if changes := await dashboard.definition_changes():
                yield changes
            for start in range(0, len(changed), RUNS_AT_ONCE):
                yield await dashboard.run_changes(changed[start : start + RUNS_AT_ONCE])


class _Dashboard:
    """What one subscriber is known to have."""

    def __init__(self, ctx: Context, caller: Caller) -> None:
        self._acting = ctx, caller
        self._read_at: datetime | None = None
        self._stamps: dict[str, datetime] = {}
        self._definitions: dict[str, Watched] = {}
        self._summaries: dict[str, Summary] = {}
        self._aged_at = time.monotonic()

    async def begin(self) -> None:
        await self.changed_runs()
        self._definitions = await watched(*self._acting)
        await self._read_summaries(set(self._definitions))

    async def changed_runs(self) -> list[str]:
        ctx, caller = self._acting
        at = await ctx.db.clock()
        since, before = (self._read_at or at) - OVERLAP, self._stamps
        self._read_at, self._stamps = (
            at,
            dict(await ctx.db.all(_STAMPS, since=since, until=_NEVER, **caller.scope)),
        )
        return [key for key, stamp in self._stamps.items() if before.get(key) != stamp]

    async def definition_changes(self) -> list[Change]:
        before, current = self._definitions, await watched(*self._acting)
        self._definitions = current
        changes = []
        for key in (before.keys() | self._summaries.keys()) - current.keys():
            self._summaries.pop(key, None)
            changes.append(Change(removed_definition_id=key))
        due = edited = {key for key in current if current[key] != before.get(key)}
        if time.monotonic() - self._aged_at > AGEING_SECONDS:
            due, self._aged_at = set(current), time.monotonic()
        sent = dict(self._summaries)
        for key, summary in (await self._read_summaries(due)).items():
            if key in edited or summary != sent.get(key):
                changes.append(Change(summary))
        restored = {
            key
            for key in current.keys() - before.keys()
            if current[key].kind == DefinitionKind.ROUTINE and key in self._summaries
            if self._summaries[key].last_run_at
        }
        today = now().date()
        days = await days_of(*self._acting, restored, today - timedelta(MAX_DAYS - 1), today)
        return changes + [Change(day=day) for day in days]

    async def run_changes(self, ids: list[str]) -> list[Change]:
        found = sorted(await runs_by_id(*self._acting, ids), key=lambda run: run.updated_at)
        if not found:
            return []
        summaries = await self._read_summaries({run.definition_id for run in found})
        routines = {r.definition_id for r in found if r.definition_kind == DefinitionKind.ROUTINE}
        dates = [run.created_at.date() for run in found]
        spanned = await days_of(*self._acting, routines, min(dates), max(dates))
        days = {(each.definition_id, each.day): each for each in spanned}
        self._stamps |= {run.id: run.updated_at for run in found}
        return [
            Change(summary, days.get((run.definition_id, day)), run)
            for run, day in zip(found, dates, strict=True)
            if (summary := summaries.get(run.definition_id))
        ]

    async def _read_summaries(self, ids: set[str]) -> dict[str, Summary]:
        found = {row.definition_id: row for row in await summaries_of(*self._acting, list(ids))}
        self._summaries |= found
        return found
