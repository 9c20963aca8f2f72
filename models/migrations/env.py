"""Alembic's entry point. `with_alembic` supplies the connection."""

from importlib import import_module
from pkgutil import iter_modules

from alembic import context
from sqlmodel import SQLModel

import models

for module in iter_modules(models.__path__):  # they declare the tables
    import_module(f"models.{module.name}")

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=SQLModel.metadata,
    include_name=lambda name, *_: not str(name).startswith("pgqueuer"),
)
context.run_migrations()
