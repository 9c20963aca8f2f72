"""To be written."""

import strawberry


@strawberry.type
class RewritingMutations:
    pass
