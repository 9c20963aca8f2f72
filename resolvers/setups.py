"""To be written."""

import strawberry


@strawberry.type
class SetupQueries:
    pass


@strawberry.type
class SetupMutations:
    pass
