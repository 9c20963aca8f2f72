"""To be written."""

from engine.tools.base import Toolkit


class MemoryTools(Toolkit):
    name = "memory"
