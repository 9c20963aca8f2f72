"""MCP servers that are listed and never called, for tests that need not wait for the SDK."""

from models.mcp import ListedTool
from models.tools import ToolRisk
from services.mcp.port import Listing, port

STATE = "the-state"


def list_without_dialling(server, count=1):
    """Every MCP server then has this many tools, and any authorization succeeds."""
    usual = {"description": "Looks.", "input_schema": {"type": "object"}, "risk": ToolRisk.READ}
    tools = [ListedTool(name=f"look{number}", open_world=False, **usual) for number in range(count)]

    def answering(value):
        async def answer(*_):
            return value

        return answer

    mcp = port(server.app.ctx)
    mcp.list_tools = answering(Listing(tools, []))
    mcp.start_authorization = answering((server.owner.url, STATE))
    mcp.finish_authorization = mcp.revoke_tokens = answering(None)
