"""To be written."""

from engine.tools.base import Toolkit


class McpTools(Toolkit):
    name = "mcp"
