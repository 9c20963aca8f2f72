"""To be written."""

from typing import Any

import strawberry

NODES: dict[str, Any] = {}


@strawberry.type
class DocumentQueries:
    pass


@strawberry.type
class DocumentMutations:
    pass
