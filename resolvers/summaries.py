"""To be written."""

import strawberry


@strawberry.type
class SummaryQueries:
    pass


@strawberry.type
class SummaryMutations:
    pass
