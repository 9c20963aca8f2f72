"""To be written."""

from typing import Any

import strawberry

NODES: dict[str, Any] = {}


@strawberry.type
class McpQueries:
    pass


@strawberry.type
class McpMutations:
    pass
