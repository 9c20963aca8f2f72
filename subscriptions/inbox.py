"""To be written."""

import strawberry


@strawberry.type
class InboxSubscriptions:
    pass
