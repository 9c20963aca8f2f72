"""To be written."""

from typing import Any

import strawberry

NODES: dict[str, Any] = {}


@strawberry.type
class ArchitectQueries:
    pass


@strawberry.type
class ArchitectMutations:
    pass
