"""To be written."""

import strawberry


@strawberry.type
class ActivitySubscriptions:
    pass
