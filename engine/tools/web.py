"""To be written."""

from engine.tools.base import Toolkit


class WebTools(Toolkit):
    name = "web"
