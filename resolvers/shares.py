"""To be written."""

import strawberry


@strawberry.type
class ShareMutations:
    pass
