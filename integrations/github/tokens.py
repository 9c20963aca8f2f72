"""Members' own tokens: got by OAuth, and renewed by one process at a time."""

import asyncio
import base64
import time
from collections.abc import Mapping
from datetime import timedelta
from urllib.parse import quote

from sqlalchemy import ColumnElement, func, update

from infra.database import Queries
from integrations.common.access import account_of, opened, sealed
from integrations.common.base import Proof
from integrations.common.installations import mark_broken
from integrations.common.troubles import Broken, Outage
from integrations.github.api import CALL_SECONDS, bearer, call
from integrations.github.reading import sender_of, shaped_at, text_at
from integrations.github.shapes import NUMBER, TOKEN
from models.integrations import Installation, LinkedAccount, linked_accounts
from services.connectors import notify_broken
from services.context import Context

LEASE = timedelta(seconds=3 * CALL_SECONDS)
LOOK_SECONDS = 0.1
SPARE_SECONDS = 300  # beyond the longest command
_LAPSED = "GitHub no longer accepts this account's authorization. Link it again."
_NOT_LINKED = "The person for whom this acts has not linked a GitHub account."

_c = linked_accounts.c


class NoToken(Exception):
    """The text says why."""


async def prove(ctx: Context, installation: Installation, code: str, redirect_uri: str) -> Proof:
    tokens = await _exchange(ctx, installation, {"code": code, "redirect_uri": redirect_uri})
    if tokens:
        answer = await call(ctx, "GET", f"{installation.api_url}/user", bearer(tokens["access"]))
        if user := sender_of(answer.json):
            return Proof(user.id, user.name or user.id, tokens)
    raise Broken("GitHub does not know this code, or it has expired. Start again.")


async def revoke(ctx: Context, installation: Installation, tokens: Mapping[str, str]) -> None:
    app = await opened(ctx, installation.credentials)
    basic = base64.b64encode(f"{app['client_id']}:{app['client_secret']}".encode()).decode()
    url = f"{installation.api_url}/applications/{quote(app['client_id'], '')}/token"
    body = {"access_token": tokens["access"]}
    await call(ctx, "DELETE", url, {"authorization": f"Basic {basic}"}, body)


def usable(account: LinkedAccount | None) -> LinkedAccount:
    if account is None or account.problem:
        raise NoToken(account.problem if account else _NOT_LINKED)
    return account


async def token_of(
    ctx: Context, installation: Installation, member_id: str
) -> tuple[LinkedAccount, str]:
    """One that outlasts a command. Renewing kills both old tokens, so only a lease's holder may."""
    while True:
        account = usable(await account_of(ctx.db, installation.id, member_id))
        tokens = await opened(ctx, account.tokens)
        left = float(tokens.get("expires", "inf")) - time.time()
        if left > ctx.settings.sandbox_seconds + SPARE_SECONDS:
            return account, tokens["access"]
        try:  # a stop must not come between GitHub's answer and its being stored
            renewed = await asyncio.shield(
                ctx.tasks.start(_renew(ctx, installation, account, tokens["refresh"]))
            )
        except (Outage, Broken) as trouble:
            if left > 0:
                return account, tokens["access"]
            raise NoToken(str(trouble)) from None
        if renewed:
            return account, renewed
        await asyncio.sleep(LOOK_SECONDS)


async def break_accounts(
    tx: Queries, installation: Installation, which: ColumnElement[bool]
) -> None:
    working = update(linked_accounts).where(
        _c.installation_id == installation.id, _c.problem.is_(None), which
    )
    for row in await tx.run(working.values(problem=_LAPSED).returning(_c.member_id, _c.name)):
        name = f"Your GitHub account {row['name']}"
        await notify_broken(tx, installation.workspace_id, row["member_id"], name, _LAPSED)


async def _renew(
    ctx: Context, installation: Installation, account: LinkedAccount, refresh_token: str
) -> str | None:
    """None if the account must be read again."""
    unchanged = (_c.id == account.id) & (_c.revision == account.revision)
    this = update(linked_accounts).where(unchanged)
    free = this.where(func.coalesce(_c.refreshing_until < func.now(), True))
    if not await ctx.db.run(free.values(refreshing_until=func.now() + LEASE).returning(_c.id)):
        return None
    try:
        grant = {"grant_type": "refresh_token", "refresh_token": refresh_token}
        tokens = await _exchange(ctx, installation, grant)
    except (Outage, Broken):
        await ctx.db.run(this.values(refreshing_until=None))
        raise
    if tokens is None:
        async with ctx.db.transaction() as tx:
            await break_accounts(tx, installation, unchanged)
        return None
    kept = await sealed(ctx, tokens)
    await ctx.db.run(this.values(tokens=kept, revision=_c.revision + 1, refreshing_until=None))
    return tokens["access"]


async def _exchange(
    ctx: Context, installation: Installation, grant: Mapping[str, str]
) -> dict[str, str] | None:
    """None if the grant is refused, which GitHub says with status 200."""
    app = await opened(ctx, installation.credentials)
    body = {"client_id": app["client_id"], "client_secret": app["client_secret"], **grant}
    url = f"{installation.web_url}/login/oauth/access_token"
    answer = await call(ctx, "POST", url, {"accept": "application/json"}, body)
    if (error := text_at(answer.json, "error")) == "incorrect_client_credentials":
        problem = "GitHub refuses the app's client secret. Enter its credentials again."
        await mark_broken(ctx, installation, problem)
        raise Broken(problem)
    if error:
        return None
    access, refresh = (shaped_at(answer.json, f"{k}_token", TOKEN) for k in ("access", "refresh"))
    lasts = shaped_at(answer.json, "expires_in", NUMBER)
    if not access:
        raise Outage(f"GitHub answered with status {answer.status}, and no token.")
    if not (refresh and lasts):  # an app can opt out of expiry
        return {"access": access}
    return {"access": access, "refresh": refresh, "expires": str(time.time() + int(lasts))}
