"""To be written."""

import strawberry


@strawberry.type
class TranscriptQueries:
    pass


@strawberry.type
class TranscriptMutations:
    pass
