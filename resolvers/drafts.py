"""To be written."""

from typing import Any

import strawberry

NODES: dict[str, Any] = {}


@strawberry.type
class DraftQueries:
    pass


@strawberry.type
class DraftMutations:
    pass
