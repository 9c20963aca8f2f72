"""Order spaces and invitations"""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    for name, condition in (("spaces", "in_space"), ("invited", "invited_at IS NOT NULL")):
        op.create_index(
            f"{name}_by_activity",
            "participants",
            ["member_id", "kind", "last_activity_at", "session_id"],
            postgresql_where=sa.text(condition),
        )
