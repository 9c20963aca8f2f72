"""To be written."""

from engine.tools.base import Toolkit


class SetupTools(Toolkit):
    name = "setup_requests"
