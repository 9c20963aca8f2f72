import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from models.triggers import Schedule
from services import cron
from services.errors import Refusal
from tests.support.client import refused

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
PREVIEW = """query($cron: String!, $zone: String!, $after: DateTime, $count: Int) {
  nextOccurrences(cron: $cron, timezone: $zone, after: $after, count: $count) }"""
ZONES = [
    "Europe/Berlin",
    "Europe/Dublin",  # its winter is the exception
    "America/St_Johns",
    "America/Havana",  # changes at midnight
    "America/Santiago",
    "America/Nuuk",
    "Africa/Casablanca",  # changes for Ramadan
    "Antarctica/Troll",  # by two hours
    "Australia/Lord_Howe",  # by half an hour
    "Pacific/Chatham",  # at a quarter to three
    "Asia/Kolkata",
    "Asia/Kathmandu",
]


async def times(client, expression, zone="UTC", after="2030-01-01T00:00:00Z", count=3):
    found = await client.query(PREVIEW, cron=expression, zone=zone, after=after, count=count)
    return [f"{datetime.fromisoformat(at):%m-%d %H:%M}" for at in found]


async def test_expressions_are_read_as_people_type_them(owner):
    for plain, typed in {
        "0 9 * * 1-5": ["  0\t9 * *  mon-FRI\n", "00 09 * * Monday - Friday", "0\xa09 * * 1-5"],
        "0 0 * * *": ["@daily", " @Midnight ", "0 0 * * mon-sun", "0 0 * * 0-7"],
        "0 0 * * 0": ["@weekly", "0 0 * * 7", "0 0 * * sunday"],
        "0,30 8 1 3,9 *": ["0, 30 8 1 March , sept *", "* / 30 8 1 mar,sep *"],
    }.items():
        expected = await times(owner, plain, count=9)
        assert [await times(owner, each, count=9) for each in typed] == [expected] * len(typed)
    assert await times(owner, "@daily", " america/new york", count=1) == ["01-01 05:00"]
    assert await times(owner, "0 0 3 * FRI") == ["01-03 00:00", "01-04 00:00", "01-11 00:00"]
    assert await times(owner, "0 0 29 2 *", count=1) == ["02-29 00:00"]
    assert len(await owner.query('{ nextOccurrences(cron: "@hourly", timezone: "UTC") }')) == 5


async def test_what_is_wrong_is_refused_with_the_reason(owner):
    for given, field, reason in [
        ({"expression": " "}, "cron", "five fields"),
        ({"expression": "0 0 9 * * *"}, "cron", "five fields"),
        ({"expression": "@reboot"}, "cron", "five fields"),
        ({"expression": "60 * * * *"}, "cron", "minute"),
        ({"expression": "*/0 * * * *"}, "cron", "minute"),
        ({"expression": "0 24 * * *"}, "cron", "hour"),
        ({"expression": "0 0 * * funday"}, "cron", "day-of-week"),
        ({"expression": "0 0 30 2 *"}, "cron", "its months never have"),
        ({"expression": "0 0 */31 * 1#2"}, "cron", "never fire"),
        ({"zone": "Mars/Olympus"}, "timezone", "IANA"),
        ({"zone": "+02:00"}, "timezone", "IANA"),
        ({"count": 101}, "count", "1 to 100"),
        ({"after": "9999-12-31T00:00:00Z"}, "after", "3000"),
    ]:
        error = await refused(times(owner, **{"expression": "@daily"} | given))
        assert (error.code, error.field) == ("VALIDATION_FAILED", field), given
        assert reason in error.message


def test_any_expression_fires_or_is_refused():
    chance = random.Random(1)
    pieces = [*"***1257,-/#LW?²", "31", "MON", "FEB"]
    fired = 0
    for _ in range(3000):
        fields = ["*"] * 5
        for place in chance.sample(range(5), 2):
            fields[place] = "".join(chance.choices(pieces, k=chance.randint(1, 3)))
        with suppress(Refusal):
            schedule = cron.checked(Schedule(" ".join(fields), "UTC"))
            assert cron.checked(schedule) == schedule
            fired += 1
    assert fired > 20


def clock_changes(zone):
    """The day before each change of 2030, and one day that is ordinary in most zones."""
    days = [datetime(2030, 1, 1, tzinfo=UTC) + DAY * n for n in range(365)]
    offsets = {day: day.astimezone(zone).utcoffset() for day in days}
    return [days[180], *(a - DAY for a, b in pairwise(days) if offsets[a] != offsets[b])]


def by_watching_the_clock(clock, minutes, hours, fixed):
    """A fixed time fires when the clock first reaches it, any other whenever the clock shows it."""
    reached = clock[0][1]
    for instant, shown in clock[1:]:
        passed = [reached + MINUTE * n for n in range(1, (shown - reached) // MINUTE + 1)]
        reached = max(reached, shown)
        if any(at.minute in minutes and at.hour in hours for at in (passed if fixed else [shown])):
            yield instant


@pytest.mark.parametrize("name", ZONES)
def test_occurrences_follow_the_clock_through_its_changes(name):
    chance, zone = random.Random(name), ZoneInfo(name)
    for start in clock_changes(zone):
        instants = [start + MINUTE * n for n in range(3 * 1440)]
        clock = [(at, at.astimezone(zone).replace(tzinfo=None)) for at in instants]
        near_changes = {f"{hour}": [hour] for hour in (23, 0, 1, 2, 3)}
        paced = {"*": range(24), "*/2": range(0, 24, 2), "*/3": range(0, 24, 3)}
        for hour, hours in (near_changes | {"1-3": [1, 2, 3]} | paced).items():
            one = chance.randrange(60)
            choices = [("0", [0]), (f"{one}", [one]), ("*/20", [0, 20, 40])]
            minute, minutes = chance.choice(choices)
            schedule = Schedule(f"{minute} {hour} * * *", name)
            expected = list(by_watching_the_clock(clock, minutes, hours, hour not in paced))

            walked = [cron.next_after(schedule, start)]
            while len(walked) < len(expected):
                walked.append(cron.next_after(schedule, walked[-1]))
            assert walked == expected, schedule
            assert all(earlier < later for earlier, later in pairwise(walked))
            assert cron.preview(schedule, start, min(100, len(walked))) == walked[:100]
            if hour in near_changes and len(minutes) == 1:
                gaps = [later - earlier for earlier, later in pairwise(walked)]
                assert gaps and all(abs(gap - DAY) <= MINUTE * 120 for gap in gaps)

            for _ in range(6):
                at = walked[0] + (walked[-1] - walked[0]) * chance.random()
                assert cron.next_after(schedule, at) == min(t for t in walked if t > at)
                assert cron.latest_due(schedule, walked[0], at) == max(t for t in walked if t <= at)


def test_the_latest_occurrence_is_found_after_years():
    first, through = datetime(2000, 1, 1, tzinfo=UTC), datetime(2030, 6, 1, 0, 0, 30, tzinfo=UTC)
    assert cron.latest_due(Schedule("* * * * *", "UTC"), first, through) == through.replace(
        second=0
    )
    assert cron.latest_due(Schedule("@yearly", "UTC"), first, through) == first.replace(year=2030)
