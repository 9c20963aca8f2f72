"""Trips of a browser to a service and back, and the accounts that they prove.

Only whoever began a flow can finish it, with their own credential. So a person who is talked into
opening someone else's address links nothing, to themselves or to that someone.
"""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from infra.database import Statement, as_row
from integrations.common.access import (
    accounts_by_id,
    installation_of,
    opened,
    sealed,
    visible_installation,
)
from integrations.common.base import Proof, integration_of
from integrations.common.installations import require_connected
from integrations.common.troubles import Broken, Outage, refusing
from models.base import new_id, now
from models.integrations import Flow, Installation, LinkedAccount, flows, linked_accounts
from models.triggers import TriggerType
from services.access import Caller
from services.audit.recording import record
from services.connectors import flow_digest, flow_starter
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid, not_found
from services.permissions import Permission
from services.tools.shelves import restocking

FLOW_LASTS = timedelta(minutes=30)
MAX_OPEN_FLOWS = 5  # of one person


async def begin_flow(
    ctx: Context,
    caller: Caller,
    service: TriggerType,
    installation_id: str | None = None,
    details: Mapping[str, str] | None = None,
) -> str:
    """Returns its state. `details` are not sealed."""
    state = secrets.token_urlsafe(32)
    flow = Flow(
        digest=flow_digest(caller, state),
        workspace_id=caller.workspace_id,
        began_by=flow_starter(caller),
        service=service,
        installation_id=installation_id,
        details=dict(details or {}),
        expires_at=now() + FLOW_LASTS,
    )
    theirs = select(flows.c.digest).where(flows.c.began_by == flow.began_by)
    older = theirs.order_by(flows.c.expires_at.desc()).offset(MAX_OPEN_FLOWS - 1).correlate(None)
    await ctx.db.run(delete(flows).where(flows.c.digest.in_(older)))
    await ctx.db.run(insert(flows).values(flow.model_dump()))
    return state


async def begin_linking(ctx: Context, caller: Caller, installation_id: str) -> str:
    """The address to open."""
    installation = await _linkable(ctx, caller, installation_id)
    state = await begin_flow(ctx, caller, installation.service, installation.id)
    with refusing():
        integration = integration_of(ctx, installation.service)
        return await integration.authorization_url(installation, state)


async def finish_flow(ctx: Context, caller: Caller, callback: str) -> Installation:
    check_length("callback", callback, 16_000)
    try:
        url = urlsplit(callback)
        answer = dict(parse_qsl(url.query))
        digest = flow_digest(caller, answer["state"])
    except (KeyError, ValueError):
        raise invalid("callback", "must be the address that the browser came back to") from None
    theirs = delete(flows).where(flows.c.digest == digest, flows.c.expires_at > now())
    if (flow := await ctx.db.first(Statement(theirs.returning(flows), as_row(Flow)))) is None:
        raise Refusal(Code.NOT_FOUND, "You have no such flow under way. Start it again.")
    integration = integration_of(ctx, flow.service)
    if not (code := answer.get("code")):
        raise Refusal(Code.INVALID_STATE, f"It was not approved in {integration.title}.")
    with refusing():
        if flow.installation_id is None:
            return await integration.install_from(caller, flow.details, code)
        installation = await _linkable(ctx, caller, flow.installation_id)
        await _link(ctx, caller, installation, await integration.prove(installation, code))
    return installation


async def unlink(ctx: Context, caller: Caller, account_id: str) -> None:
    if not (found := await accounts_by_id(ctx, caller, [account_id])):
        raise not_found("linked account")
    async with restocking(ctx.db, caller.workspace_id) as tx:
        await tx.run(delete(linked_accounts).where(linked_accounts.c.id == account_id))
        await record(tx, caller, "account.unlinked", found[0].installation_id, name=found[0].name)
    if installation := await installation_of(ctx.db, found[0].installation_id):
        with suppress(Outage, Broken):
            integration = integration_of(ctx, installation.service)
            await integration.revoke(installation, await opened(ctx, found[0].tokens))


async def _linkable(ctx: Context, caller: Caller, installation_id: str) -> Installation:
    installation = await visible_installation(ctx.db, caller, installation_id)
    caller.person()
    caller.require(Permission.ADD_CONNECTORS)
    require_connected(installation)
    return installation


async def _link(ctx: Context, caller: Caller, installation: Installation, proof: Proof) -> None:
    """In place of the account that they had."""
    account = LinkedAccount(
        id=new_id("lnk"),
        workspace_id=caller.workspace_id,
        installation_id=installation.id,
        member_id=caller.person().id,
        external_id=proof.external_id,
        name=proof.name,
        tokens=await sealed(ctx, proof.tokens),
    )
    async with restocking(ctx.db, caller.workspace_id) as tx:
        await visible_installation(tx, caller, installation.id)
        values, key = account.model_dump(), ["installation_id", "member_id"]
        upsert = insert(linked_accounts).values(values)
        await tx.run(upsert.on_conflict_do_update(index_elements=key, set_=values))
        await record(tx, caller, "account.linked", installation.id, name=proof.name)
