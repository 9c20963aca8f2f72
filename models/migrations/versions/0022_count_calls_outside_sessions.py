"""Count calls outside sessions"""

from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.alter_column("usage", "session_id", nullable=True)
