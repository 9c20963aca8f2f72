"""When a schedule fires: five-field cron, as crontab reads it, in an IANA zone."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from models.base import now
from models.triggers import Schedule
from services.calendar import zone_named
from services.errors import check_length, invalid

MAX_PREVIEW = 100
_NICKNAMES = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}
_LONG_NAME = re.compile(
    r"\b(SUNDAY|MONDAY|TUESDAY|WEDNESDAY|THURSDAY|FRIDAY|SATURDAY|JANUARY|FEBRUARY|MARCH|APRIL"
    r"|JUNE|JULY|AUGUST|SEPTEMBER|OCTOBER|NOVEMBER|DECEMBER|TUES|THURS?|SEPT)\b"
)


def checked(schedule: Schedule) -> Schedule:
    """With its spaces tidied and its zone's name as IANA spells it."""
    check_length("cron", schedule.cron, 500)
    if (zone := zone_named(schedule.timezone)) is None:
        raise invalid("timezone", "must be an IANA name, such as Europe/Berlin or UTC")
    cron = re.sub(r" ?([,/-]) ?", r"\1", " ".join(schedule.cron.split()))
    schedule = replace(schedule, cron=cron, timezone=zone)
    try:
        fires = next_after(schedule, now()) is not None
    except CronSimError as error:
        reason = f"is not valid: {str(error).lower()}"
        if "day-of-month" in reason:
            reason += ", or one that its months never have"
        raise invalid("cron", reason) from None
    if not fires:
        raise invalid("cron", "would never fire")
    return schedule


def preview(schedule: Schedule, after: datetime, count: int) -> list[datetime]:
    if not 1 <= count <= MAX_PREVIEW:
        raise invalid("count", f"must be 1 to {MAX_PREVIEW}")
    if not 1970 <= after.year <= 3000:
        raise invalid("after", "must be in the years 1970 to 3000")
    return list(islice(_occurrences(checked(schedule), after), count))


def next_after(schedule: Schedule, after: datetime) -> datetime | None:
    return next(_occurrences(schedule, after), None)


def latest_due(schedule: Schedule, first: datetime, through: datetime) -> datetime:
    """The last occurrence from `first` to `through`, found without walking a long outage."""
    window = timedelta(minutes=1)
    while True:
        since = max(first, through - window)
        if due := list(takewhile(lambda at: at <= through, _occurrences(schedule, since))):
            return due[-1]
        if since == first:
            return first
        window *= 8


def _occurrences(schedule: Schedule, after: datetime) -> Iterator[datetime]:
    """Strictly increasing in UTC, which cronsim's own are not around a change of the clocks."""
    expression, zone = _expression(schedule.cron), ZoneInfo(schedule.timezone)
    found: Iterator[datetime]
    if expression.split()[1].startswith("*"):
        found = heapq.merge(*(_when_shown(expression, zone, after, fold) for fold in (0, 1)))
    else:
        found = (local.astimezone(UTC) for local in CronSim(expression, after.astimezone(zone)))
    for instant in found:
        if instant > after:
            yield (after := instant)


def _when_shown(expression: str, zone: ZoneInfo, after: datetime, fold: int) -> Iterator[datetime]:
    """When the clock shows a matching time; `fold` picks the first or second of a repeated one.

    Given the zone, cronsim would miss occurrences where the clocks change by half an hour.
    """
    local = after.astimezone(zone)
    repeated = local.replace(fold=1).astimezone(UTC) - local.replace(fold=0).astimezone(UTC)
    for shown in CronSim(expression, local.replace(tzinfo=None) - repeated):
        instant = shown.replace(tzinfo=zone, fold=fold).astimezone(UTC)
        if instant.astimezone(zone).replace(tzinfo=None) == shown:
            yield instant


def _expression(cron: str) -> str:
    cron = _LONG_NAME.sub(lambda name: name[0][:3], cron.upper())
    fields = _NICKNAMES.get(cron, cron).split()
    if len(fields) != 5:  # cronsim would take a sixth for seconds
        raise CronSimError(
            "write five fields (minute, hour, day, month, weekday), or one like @daily"
        )
    # Only the hour says whether a time is fixed; cronsim would also go by a `*` in the minute.
    fields[0] = fields[0].replace("*", "0-59")
    fields[4] = re.sub(r"(?<=[A-Z])(?<!SUN)-SUN", "-7", fields[4])  # as in MON-SUN
    return " ".join(fields)
