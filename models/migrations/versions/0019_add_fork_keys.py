"""Add fork keys"""

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    """To be written."""
