"""To be written."""

import strawberry


@strawberry.type
class PresenceMutations:
    pass
