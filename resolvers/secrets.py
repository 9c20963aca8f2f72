"""To be written."""

from typing import Any

import strawberry

NODES: dict[str, Any] = {}


@strawberry.type
class SecretQueries:
    pass


@strawberry.type
class SecretMutations:
    pass
