"""The two ways in which a service fails us. Anyone may read their texts."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from services.errors import Code, Refusal

RETRY_SECONDS = (1, 2, 5, 15, 30, 60)
MAX_WAIT_SECONDS = 3600
GIVE_UP_AFTER = timedelta(days=7)


class Outage(Exception):
    """It may work later: after `seconds`, if the service has said."""

    def __init__(self, problem: str, seconds: float | None = None) -> None:
        super().__init__(problem)
        self.seconds = seconds


class Broken(Exception):
    """The credentials are refused, which only a person can mend."""


def pause_after(trouble: Exception, attempts: int) -> timedelta:
    said = trouble.seconds if isinstance(trouble, Outage) else None
    seconds = said or RETRY_SECONDS[min(attempts, len(RETRY_SECONDS)) - 1]
    return timedelta(seconds=min(seconds, MAX_WAIT_SECONDS))


@contextmanager
def refusing() -> Iterator[None]:
    """For a caller who waits for the answer."""
    try:
        yield
    except Outage as outage:
        raise Refusal(Code.UNAVAILABLE, str(outage)) from None
    except Broken as broken:
        raise Refusal(Code.INVALID_STATE, str(broken)) from None
