"""To be written."""

import strawberry


@strawberry.type
class ParticipantQueries:
    pass


@strawberry.type
class ParticipantMutations:
    pass
