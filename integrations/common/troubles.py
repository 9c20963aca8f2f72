"""The two ways in which a service fails us. Anyone may read their texts."""

from collections.abc import Iterator
from contextlib import contextmanager

from services.errors import Code, Refusal


class Outage(Exception):
    """It may work later: after `seconds`, if the service has said."""

    def __init__(self, problem: str, seconds: float | None = None) -> None:
        super().__init__(problem)
        self.seconds = seconds


class Broken(Exception):
    """The credentials are refused, which only a person can mend."""


@contextmanager
def refusing() -> Iterator[None]:
    """For a caller who waits for the answer."""
    try:
        yield
    except Outage as outage:
        raise Refusal(Code.UNAVAILABLE, str(outage)) from None
    except Broken as broken:
        raise Refusal(Code.INVALID_STATE, str(broken)) from None
