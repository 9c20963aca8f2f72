"""To be written."""

from typing import Any

import strawberry

NODES: dict[str, Any] = {}


@strawberry.type
class MemoryQueries:
    pass


@strawberry.type
class MemoryMutations:
    pass
