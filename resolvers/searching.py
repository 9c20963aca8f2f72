"""To be written."""

import strawberry


@strawberry.type
class SearchQueries:
    pass
