"""To be written."""

from typing import Any

import strawberry

NODES: dict[str, Any] = {}


@strawberry.type
class RecordQueries:
    pass


@strawberry.type
class RecordMutations:
    pass
