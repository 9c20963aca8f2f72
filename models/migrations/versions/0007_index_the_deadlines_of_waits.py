"""Index the deadlines of waits"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_index(
        "waits_by_deadline", "waits", ["expires_at"], postgresql_where=sa.text("settled_at IS NULL")
    )
