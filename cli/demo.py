"""`antiphon demo`."""

import asyncio
import os
import shlex
from pathlib import Path

from cli.options import DEFAULT_DATA_DIR, program
from infra.database import open_database
from infra.embedded_postgres import embedded_postgres
from infra.errors import StartupError
from models.agents import DefinitionKind
from models.migrations import migrate
from services.activity.samples import add_sample_definition, add_sample_runs
from services.keys import first_owner

RUNS = 6_000
_ROUTINES = {
    "Ticket triage": "Give the ticket a topic and a priority.",
    "Lead scoring": "Score the lead from 1 to 5, and say why.",
    "Invoice check": "List whatever does not add up in the invoice.",
    "Review digest": "Sum up the reviews in five lines.",
    "Release notes": "Turn the list of changes into release notes.",
    "Incident summary": "Say what happened, who was affected and what comes next.",
}
_AGENTS = {
    "Support": "Answer customers' questions briefly and kindly.",
    "Research": "Explain the subject, and say what you are unsure of.",
}


def make_demo(folder: Path) -> None:
    """It uses the folder's embedded database, whatever ANTIPHON_DATABASE_URL says."""
    usual = (DEFAULT_DATA_DIR, Path(os.environ.get("ANTIPHON_DATA_DIR") or DEFAULT_DATA_DIR))
    if any(folder.resolve().is_relative_to(each.resolve()) for each in usual):
        raise StartupError(f"{folder} is for your own data. Name another folder for the samples.")
    unset = "env -u ANTIPHON_DATABASE_URL " * ("ANTIPHON_DATABASE_URL" in os.environ)
    serve = f"{unset}{program()} serve --data-dir {shlex.quote(str(folder))}"
    try:
        taken = folder.exists() and any(folder.iterdir())
    except OSError as error:
        raise StartupError(f"Cannot use {folder} ({error.strerror}). Name another.") from None
    if taken:
        raise StartupError(
            f"{folder} is not empty. Name a new folder, or if it holds the samples, run: {serve}"
        )
    with embedded_postgres(folder) as url:
        asyncio.run(_fill(url))
    print(
        f"{folder} now holds {len(_AGENTS)} sample agents, {len(_ROUTINES)} sample routines that "
        f"are switched off, and {RUNS:,} made-up runs over six months.\n\n"
        f"Serve it, which prints a key:\n\n  {serve}\n\nDelete the folder when you are done."
    )


async def _fill(url: str) -> None:
    async with open_database(url, pool_size=2) as db:
        await migrate(db)
        owner = await first_owner(db)
        kinds = {DefinitionKind.ROUTINE: _ROUTINES, DefinitionKind.AGENT: _AGENTS}
        ids = [
            await add_sample_definition(db, owner, kind, name, instructions)
            for kind, samples in kinds.items()
            for name, instructions in samples.items()
        ]
        await add_sample_runs(db, ids, RUNS)
