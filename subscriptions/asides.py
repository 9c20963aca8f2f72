"""To be written."""

import strawberry


@strawberry.type
class AsideSubscriptions:
    pass
