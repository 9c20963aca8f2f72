"""To be written."""

from typing import Any

import strawberry

NODES: dict[str, Any] = {}


@strawberry.type
class FileQueries:
    pass


@strawberry.type
class FileMutations:
    pass
