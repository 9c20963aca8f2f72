"""Keep briefings and previews"""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.add_column("step_inputs", sa.Column("briefing", sa.Text()))
    op.add_column("waits", sa.Column("preview", sa.JSON()))
