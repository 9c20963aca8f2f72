"""To be written."""

from typing import Any

import strawberry

NODES: dict[str, Any] = {}


@strawberry.type
class UsageQueries:
    pass


@strawberry.type
class UsageMutations:
    pass
