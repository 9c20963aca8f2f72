"""To be written."""

from engine.tools.base import Toolkit


class ArchitectTools(Toolkit):
    name = "architect"
