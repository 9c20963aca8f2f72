"""To be written."""

import strawberry

from models import sessions as rows


@strawberry.type
class HasSummary:
    row: strawberry.Private[rows.Session]
