"""Time zones, and the date as a model is told it."""

from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

# ZoneInfo alone would take any name for a path, such as the server's own `localtime`.
_NAMES = frozenset((files("tzdata") / "zones").read_text().split())
_zone = cache(ZoneInfo)


def is_known_zone(name: str) -> bool:
    return name in _NAMES


def zone_named(name: str) -> str | None:
    """IANA's spelling of a name that was typed in any letter case."""
    wanted = name.strip().replace(" ", "_").lower()
    return next((known for known in _NAMES if known.lower() == wanted), None)


def describe_day(instant: datetime, zone_name: str | None) -> str:
    zone = _zone(zone_name) if zone_name in _NAMES else UTC
    local = instant.astimezone(zone)
    offset = f"{local:%z}"
    return f"{local:%A, %Y-%m-%d}, in {zone} (UTC{offset[:3]}:{offset[3:]})"
