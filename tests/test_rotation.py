"""Replacing the data key while a server runs."""

import asyncpg
import pytest
from cryptography.exceptions import InvalidTag

from infra.encryption import key_wrapper
from infra.errors import StartupError
from infra.settings import Settings
from services import rotation
from services.vault import mark_of, open_vault, wrapped_generations
from tests.support.secrets import TOTP_KEY, create_login, set_variable
from tests.support.servers import SECRET_KEY

NEW_KEY = "another-secret-for-the-tests"
STORED = "SELECT value FROM variables UNION ALL SELECT unnest(ARRAY[password, totp]) FROM logins"


async def test_a_rotation_can_be_interrupted_and_leaves_nothing_unreadable(
    start, monkeypatch, tmp_path
):
    monkeypatch.setattr("services.vault.FRESH_SECONDS", 0)
    monkeypatch.setattr(rotation, "GRACE_SECONDS", 0)
    monkeypatch.setattr(rotation, "ROWS_AT_ONCE", 2)
    monkeypatch.setattr(rotation, "_BRIEFLY", "")
    server = await start()
    db, ctx, owner = server.db, server.app.ctx, server.owner

    def wrapper_of(**keys):
        return key_wrapper(Settings(**keys), tmp_path)

    wrapper = wrapper_of(secret_key=SECRET_KEY)
    for key in "ABCDE":
        await set_variable(owner, "WORKSPACE", key, f"value of {key}")
    await create_login(owner, "PERSONAL", "Bank", totp=TOTP_KEY)
    clear = {*(f"value of {key}" for key in "ABCDE"), "the-password", TOTP_KEY}

    async def opened(vault):
        return {await vault.open(sealed) for (sealed,) in await server.sql(STORED)}

    async def store_as_e(sealed):
        await server.sql("UPDATE variables SET value = $1 WHERE name = 'E'", sealed)

    with pytest.raises(StartupError, match="does not match"):
        await rotation.rotate(db, wrapper_of(secret_key=NEW_KEY))
    assert list(await wrapped_generations(db)) == [1]

    stale = await ctx.vault.seal("value of E")
    damaged = stale[:-1] + bytes([stale[-1] ^ 1])
    with pytest.raises(InvalidTag):
        await ctx.vault.open(damaged)
    await store_as_e(damaged)
    with pytest.raises(StartupError, match=r"variables\.value.* is damaged"):
        await rotation.rotate(db, wrapper)
    await store_as_e(stale)
    assert sorted(await wrapped_generations(db)) == [1, 2]
    assert await opened(ctx.vault) == clear

    close = rotation._close_to_earlier_keys

    async def after_late_writes(db, vault, column, generation):
        if column.table.name == "variables":
            with pytest.raises(StartupError, match="under way"):
                await rotation.rotate(db, wrapper)
            await store_as_e(stale)
            await set_variable(owner, "WORKSPACE", "F", "value of F")
        return await close(db, vault, column, generation)

    monkeypatch.setattr(rotation, "_close_to_earlier_keys", after_late_writes)
    assert await rotation.rotate(db, wrapper) == len(clear) + 1
    assert list(await wrapped_generations(db)) == [3]
    assert {sealed[:4] for (sealed,) in await server.sql(STORED)} == {mark_of(3)}
    with pytest.raises(asyncpg.CheckViolationError):
        await store_as_e(stale)

    clear.add("value of F")
    assert await opened(ctx.vault) == clear
    await open_vault(db, wrapper_of(secret_key=NEW_KEY, previous_secret_key=SECRET_KEY))
    assert await opened(await open_vault(db, wrapper_of(secret_key=NEW_KEY))) == clear
