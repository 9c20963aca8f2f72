"""To be written."""

import strawberry


@strawberry.type
class PresenceSubscriptions:
    pass
