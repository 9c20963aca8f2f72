"""To be written."""

from engine.tools.base import Toolkit


class DocumentTools(Toolkit):
    name = "documents"
