"""To be written."""

from infra.database import Queries


async def link_copied_files(tx: Queries, session_id: str) -> None:
    """For a new session whose messages have been copied from another: keep their files for it."""
