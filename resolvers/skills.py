"""To be written."""

from typing import Any

import strawberry

NODES: dict[str, Any] = {}


@strawberry.type
class SkillQueries:
    pass


@strawberry.type
class SkillMutations:
    pass
