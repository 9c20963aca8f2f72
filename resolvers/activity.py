"""Fields about activity."""

from typing import Annotated, Any, cast

import strawberry

from models.activity import Dimension
from schema.activity import (
    ActivityFilter,
    ActivityPoint,
    ActivitySummary,
    DailyActivity,
    FailureGroup,
)
from schema.context import Info, acting
from schema.fields import DEFAULT_PAGE_SIZE, about, or_none, page_size
from services.activity import series, summaries
from services.activity.buckets import Interval

NODES: dict[str, Any] = {"act": (summaries.summaries_by_id, ActivitySummary.of)}
DEFAULT_DAYS = 188
_HEAVY = {"cost": 40_000}  # so that one operation holds a dozen at most
Filter = Annotated[ActivityFilter, about("Which runs.")]


@strawberry.type
class ActivityQueries:
    @strawberry.field(
        description="A summary for each routine and agent, newest first. Guests see none.",
        metadata=_HEAVY,
    )
    async def activity(self, info: Info) -> list[ActivitySummary]:
        return [ActivitySummary.of(row) for row in await summaries.activity(*acting(info))]

    @strawberry.field(
        description="A row for each routine and UTC day that had a run, oldest first.",
        metadata=_HEAVY,
    )
    async def daily_activity(
        self,
        info: Info,
        days: Annotated[int | None, about("How many days, with today: 1 to 366.")] = DEFAULT_DAYS,
    ) -> list[DailyActivity]:
        found = await summaries.daily_activity(
            *acting(info), DEFAULT_DAYS if days is None else days
        )
        return cast(list[DailyActivity], found)

    @strawberry.field(
        description="A point for each bucket and group that had a run, oldest first. At most "
        "5,000 buckets and 40,000 points.",
        metadata=_HEAVY,
    )
    async def activity_series(
        self,
        info: Info,
        filter: Filter,
        interval: Annotated[Interval | None, about("The length of a bucket.")] = Interval.DAY,
        timezone: Annotated[str | None, about("The IANA zone whose clock cuts buckets.")] = "UTC",
        group_by: Annotated[Dimension | None, about("Splits each bucket.")] = strawberry.UNSET,
    ) -> list[ActivityPoint]:
        zone = "UTC" if timezone is None else timezone
        points = await series.activity_series(
            *acting(info), filter.scope(), interval or Interval.DAY, zone, or_none(group_by)
        )
        return cast(list[ActivityPoint], points)

    @strawberry.field(description="Why runs FAILED, the commonest error first.", metadata=_HEAVY)
    async def failure_groups(
        self,
        info: Info,
        filter: Filter,
        first: Annotated[int | None, about("How many, 1 to 100.")] = DEFAULT_PAGE_SIZE,
    ) -> list[FailureGroup]:
        rows = await series.failure_groups(*acting(info), filter.scope(), page_size(first))
        return [FailureGroup.of(row) for row in rows]
