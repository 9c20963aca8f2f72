"""To be written."""

import strawberry

from models import sessions as rows


@strawberry.type
class HasOverview:
    row: strawberry.Private[rows.Session]
