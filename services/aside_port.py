"""To be written."""

from typing import Protocol


class Asides(Protocol):
    pass
