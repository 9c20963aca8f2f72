"""To be written."""

from typing import Any

import strawberry

NODES: dict[str, Any] = {}


@strawberry.type
class SubjectQueries:
    pass


@strawberry.type
class SubjectMutations:
    pass
