"""Runs the backup commands in the tests' process, and compares databases."""

import asyncio
import io
import os
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from cli.main import commands
from infra.errors import StartupError
from tests.support.commands import Ended
from tests.support.stores import sql

_SHAPE = """
SELECT concat_ws(' ', table_name, column_name, udt_name, collation_name, is_nullable,
    column_default)
FROM information_schema.columns WHERE table_schema = 'public'
UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
UNION SELECT concat_ws(' ', conname, pg_get_constraintdef(oid)) FROM pg_constraint
    WHERE connamespace = 'public'::regnamespace AND contype <> 'n'
UNION SELECT concat_ws(' ', tgenabled, pg_get_triggerdef(oid)) FROM pg_trigger
    WHERE NOT tgisinternal
UNION SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'public'::regnamespace
UNION SELECT concat_ws(' ', relname, relpersistence, reloptions, (
        SELECT max(attstattarget) FROM pg_attribute WHERE attrelid = pg_class.oid AND attnum > 0
        AND attstattarget >= 0 AND NOT attisdropped))
    FROM pg_class WHERE relnamespace = 'public'::regnamespace"""


async def shape_of(url):
    return {line for (line,) in await sql(url, _SHAPE)}


async def rows_of(url):
    """Every row, and where each sequence stands."""
    tables = await sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    reads = [f"SELECT '{name}', whole::text FROM \"{name}\" whole" for (name,) in tables]
    reads.append("SELECT sequencename, concat(last_value) FROM pg_sequences")
    return sorted(await sql(url, " UNION ALL ".join(reads)))


async def antiphon(*arguments, **settings):
    """Keywords are settings. A thread spares the imports of a process, and takes no signals."""
    variables = {f"ANTIPHON_{name.upper()}": str(value) for name, value in settings.items()}
    with (
        patch.dict(os.environ, variables),
        patch("cli.backing_up.STOP_SIGNALS", ()),
        patch("cli.backing_up.on_stop"),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
    ):
        try:
            await asyncio.to_thread(commands, list(map(str, arguments)), standalone_mode=False)
        except StartupError as error:
            return Ended(1, out.getvalue(), f"antiphon: {error}\n")
    return Ended(0, out.getvalue(), err.getvalue())
