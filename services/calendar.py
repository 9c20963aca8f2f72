"""The date, as a model is told it."""

from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def is_known_zone(name: str) -> bool:
    return len(name) <= 64 and _zone(name) is not None


def describe_day(instant: datetime, zone_name: str | None) -> str:
    zone = _zone(zone_name) if zone_name else None
    local = instant.astimezone(zone or UTC)
    offset = f"{local:%z}"
    return f"{local:%A, %Y-%m-%d}, in {zone or 'UTC'} (UTC{offset[:3]}:{offset[3:]})"


@lru_cache(maxsize=1024)
def _zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
