"""MCP servers, with the tools that each last listed, and what OAuth keeps for them."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Index, Text

from models.base import DOCUMENT, ID, INSTANT, SEALED, Row, column, now, table_of
from models.tools import ToolRisk


class McpCredential(StrEnum):
    NONE = "NONE"
    HEADERS = "HEADERS"
    OAUTH = "OAUTH"


class McpStatus(StrEnum):
    READY = "READY"
    BROKEN = "BROKEN"
    NEEDS_AUTHORIZATION = "NEEDS_AUTHORIZATION"
    DISCONNECTED = "DISCONNECTED"


class ListedTool(BaseModel, defer_build=True):
    name: str  # the server's own
    description: str
    input_schema: dict[str, Any]
    risk: ToolRisk  # by its annotations
    open_world: bool


class McpServer(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    owner_id: str | None = column(ID, None, foreign_key="members.id", ondelete="CASCADE")
    name: str = column(Text)
    description: str = column(Text, "")
    prefix: str = column(Text)  # of its tools' names; it outlasts a rename
    catalog_id: str | None = column(Text, None)
    stdio: bool = False
    credential: McpCredential = column(Text)
    access: bytes = column(SEALED)  # its address and credentials
    revision: int = 0  # raised whenever open connections must not be used any more
    timeout_seconds: int
    status: McpStatus = column(Text)
    problem: str | None = column(Text, None)
    tools: list[ListedTool] = column(DOCUMENT, list)
    left_out: list[tuple[str, str]] = column(DOCUMENT, list)
    risks: dict[str, ToolRisk] = column(DOCUMENT, dict)  # set by whoever manages it
    failures: int = 0  # checks in a row
    listed_at: datetime | None = column(INSTANT, None)
    checked_at: datetime | None = column(INSTANT, None)  # when the last check began
    check_at: datetime | None = column(INSTANT, None)
    flow: str | None = column(Text, None)  # a digest of the open OAuth flow and who began it
    created_at: datetime = column(INSTANT, now)


class OAuthValue(Row):
    """Tokens, a registration or an open flow, as the SDK writes them."""

    server_id: str = column(ID, primary_key=True, foreign_key="mcp_servers.id", ondelete="CASCADE")
    key: str = column(Text, primary_key=True)
    workspace_id: str = column(ID)
    value: bytes = column(SEALED)
    expires_at: datetime | None = column(INSTANT, None)


mcp_servers = table_of(
    McpServer,
    "mcp_servers",
    Index("mcp_servers_by_owner", "workspace_id", "owner_id"),
    Index("mcp_servers_to_check", "check_at"),
)
oauth_values = table_of(OAuthValue, "mcp_oauth_values")
