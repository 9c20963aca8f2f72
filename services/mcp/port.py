"""What the use cases need of the engine, which alone speaks to MCP servers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

from models.mcp import ListedTool, McpServer, McpStatus
from services.context import Context
from services.mcp.catalog import Entry


class Trouble(Exception):
    """A server cannot be used. The text is ours, with no address in it, so anyone may read it."""

    def __init__(self, problem: str, status: McpStatus = McpStatus.BROKEN) -> None:
        super().__init__(problem)
        self.status = status


@dataclass(frozen=True)
class Listing:
    tools: list[ListedTool]
    left_out: list[tuple[str, str]]


class McpPort(ABC):
    catalog: Mapping[str, Entry]

    @abstractmethod
    async def list_tools(self, server: McpServer) -> Listing:
        """Raises Trouble, as do the steps of an authorization."""

    @abstractmethod
    async def start_authorization(self, server: McpServer, who: str) -> tuple[str, str]:
        """The address for their browser, and the flow's state."""

    @abstractmethod
    async def finish_authorization(self, server: McpServer, who: str, callback: str) -> None: ...

    @abstractmethod
    async def revoke_tokens(self, server: McpServer) -> None:
        """As far as its authorization server will."""

    @abstractmethod
    def hang_up(self, server_id: str) -> None:
        """In this process. The others notice at their next round."""


def port(ctx: Context) -> McpPort:
    return next(each for each in ctx.shelves.sources if isinstance(each, McpPort))
