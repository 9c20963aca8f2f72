"""Writes the next migration from what changed in the models: `make migration NAME=...`."""

import asyncio
import sys
import tempfile
from pathlib import Path

from alembic import command
from alembic.config import Config

from infra.database import open_database
from infra.embedded_postgres import embedded_postgres
from models.migrations import revisions, with_alembic


def write_next(config: Config) -> None:
    command.upgrade(config, "head")
    number = f"{len(revisions()) + 1:04}"
    command.revision(config, message=sys.argv[1], autogenerate=True, rev_id=number)


async def main(url: str) -> None:
    async with open_database(url, pool_size=2) as db:
        await with_alembic(db, write_next)


with tempfile.TemporaryDirectory() as folder, embedded_postgres(Path(folder)) as scratch_url:
    asyncio.run(main(scratch_url))
