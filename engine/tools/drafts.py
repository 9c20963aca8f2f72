"""To be written."""

from engine.tools.base import Toolkit


class DraftTools(Toolkit):
    name = "drafts"
