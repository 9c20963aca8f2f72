"""Add files"""

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    """To be written."""
