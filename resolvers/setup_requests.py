"""To be written."""

from typing import Any

import strawberry

NODES: dict[str, Any] = {}


@strawberry.type
class SetupRequestQueries:
    pass


@strawberry.type
class SetupRequestMutations:
    pass
