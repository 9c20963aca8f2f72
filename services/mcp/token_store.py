"""Keeps one server's OAuth values in Postgres, sealed, for the SDK of every process.

The SDK builds its lock around a refresh on `compare_and_set`, so no connection is held meanwhile.
"""

from datetime import timedelta

from sqlalchemy import Text, bindparam, delete, func, insert, select

from infra.database import Queries, Statement
from models.base import now
from models.mcp import McpServer, OAuthValue, mcp_servers, oauth_values
from services.access import ONE_ID
from services.context import Context

_expired = func.coalesce(oauth_values.c.expires_at <= func.now(), False)
_VALUE = Statement(
    select(oauth_values.c.value).where(
        oauth_values.c.server_id == ONE_ID,
        oauth_values.c.key == bindparam("key", type_=Text),
        ~_expired,
    ),
    lambda record: bytes(record["value"]),
)


class TokenStore:
    def __init__(self, ctx: Context, server: McpServer) -> None:
        self._ctx, self._id, self._workspace_id = ctx, server.id, server.workspace_id

    async def get(self, key: object) -> str | None:
        sealed = await self._sealed(self._ctx.db, key)
        return await self._ctx.vault.open(sealed) if sealed else None

    async def compare_and_set(
        self, key: object, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        ctx = self._ctx
        before = await self._sealed(ctx.db, key)
        if (await ctx.vault.open(before) if before else None) != expected:
            return False
        sealed = None if value is None else await ctx.vault.seal(value)
        server = select(mcp_servers.c.id).where(mcp_servers.c.id == self._id)
        async with ctx.db.transaction() as tx:
            if not await tx.run(server.with_for_update(key_share=True)):
                raise LookupError("The server has been deleted.")
            if await self._sealed(tx, key) != before:
                return False
            ours = delete(oauth_values).where(oauth_values.c.server_id == self._id)
            await tx.run(ours.where((oauth_values.c.key == str(key)) | _expired))
            if sealed:
                row = OAuthValue(
                    server_id=self._id,
                    key=str(key),
                    workspace_id=self._workspace_id,
                    value=sealed,
                    expires_at=None if ttl is None else now() + timedelta(seconds=ttl),
                )
                await tx.run(insert(oauth_values).values(row.model_dump()))
        return True

    async def _sealed(self, db: Queries, key: object) -> bytes | None:
        return await db.first(_VALUE, wanted=self._id, key=str(key))
