"""To be written."""

from engine.tools.base import Toolkit


class RecordTools(Toolkit):
    name = "records"
