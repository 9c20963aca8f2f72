"""Alembic's entry point. `with_alembic` supplies the connection."""

from alembic import context
from sqlmodel import SQLModel

from models import activity, agents, deliveries, drafts, events, inbox, people, runs, triggers  # noqa: F401  (they declare every table)

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=SQLModel.metadata,
    include_name=lambda name, *_: not str(name).startswith("pgqueuer"),
)
context.run_migrations()
