"""GitHub as a kind of trigger and a source of grants."""

import hashlib
import hmac
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlencode

from starlette.routing import Route

from engine.tools.base import Invocation
from engine.tools.secrets import SecretTools
from infra.database import Queries
from integrations.common.access import account_of, installation_of, installations_of, opened
from integrations.common.base import Arrival, Headers, Integration, Proof
from integrations.common.events import INPUT, Event, Place
from integrations.common.troubles import Broken
from integrations.github import echoes, granting, installing, reading, tokens
from integrations.github.api import Api
from integrations.github.kinds import EVENT_NAMES, KINDS, REVOCATION
from integrations.github.lookups import Lookups
from models.integrations import Installation, linked_accounts
from models.triggers import Trigger, TriggerType
from services.access import Caller
from services.context import Context
from services.firing import Armed
from services.tools.descriptors import Grantable, Group
from services.tools.grants import Scene


class GitHub(Integration):
    name = granting.KIND
    kinds = (granting.KIND,)
    service = TriggerType.GITHUB
    title = "GitHub"
    description = (
        "Fires on a GitHub event: a whole family, a kind, or one action of a kind. HUMANS are "
        f"the repository's collaborators. {INPUT}"
    )
    cause = "An event on GitHub started this run."
    events = EVENT_NAMES
    names_are_unique = True
    max_body_bytes = 25 * 2**20  # GitHub's own limit

    def __init__(self, ctx: Context) -> None:
        super().__init__(ctx)
        self._api = Api(ctx)
        self._lookups = Lookups(self._api)
        self._secrets = SecretTools(ctx)

    def routes(self) -> Sequence[Route]:
        return [Route(self.path + installing.FORM_PATH, partial(installing.form_page, self.ctx))]

    def route_of(self, headers: Headers, body: bytes) -> str:
        return headers.get("x-github-hook-installation-target-id", "")

    def verify(self, credentials: Mapping[str, str], headers: Headers, body: bytes) -> bool:
        digest = hmac.digest(credentials["webhook_secret"].encode(), body, "sha256").hex()
        given = headers.get("x-hub-signature-256", "")
        return hmac.compare_digest(given.encode(), f"sha256={digest}".encode())

    def identify(
        self, installation: Installation, headers: Headers, payload: dict[str, Any]
    ) -> Arrival | None:
        kind = headers.get("x-github-event", "")
        if kind not in KINDS and kind != REVOCATION:
            return None
        given = headers.get("x-github-delivery") or headers["x-hub-signature-256"]
        return Arrival(hashlib.sha256(given.encode()).hexdigest()[:32], kind)

    async def read(self, installation: Installation, kind: str, payload: dict[str, Any]) -> Event:
        if kind == REVOCATION:
            sender = reading.sender_of(payload.get("sender"))
            return Event("", [kind], "", sender, None, reading.text_at(payload, "action"))
        return reading.read_event(kind, payload, installation.config)

    async def trusts(self, installation: Installation, event: Event) -> bool:
        return await self._lookups.is_collaborator(installation, event)

    async def enrich(self, installation: Installation, event: Event) -> Event:
        return await self._lookups.with_history(installation, event)

    async def deliver(
        self, tx: Queries, installation: Installation, event: Event, wanting: Sequence[Armed]
    ) -> None:
        if REVOCATION in event.names and event.action == "revoked" and event.sender:
            theirs = linked_accounts.c.external_id == event.sender.id
            await tokens.break_accounts(tx, installation, theirs)
        elif wanting and not granting.sandbox_problem(self.ctx.settings):
            event = replace(event, cause=await echoes.cause_of(tx, installation, event))
        await self.fire(tx, installation, event, wanting)

    def is_bulk(self, key: str) -> bool:
        return reading.is_bulk(key)

    async def probe(self, installation: Installation) -> None:
        if (await self._api.as_app(installation, "GET", "/app")).status != 200:
            raise Broken("GitHub does not know this app. It may have been deleted.")

    async def places(self, installation: Installation) -> Sequence[Place]:
        return await self._lookups.repositories(installation)

    async def authorization_url(self, installation: Installation, state: str) -> str:
        client_id = (await opened(self.ctx, installation.credentials))["client_id"]
        query = {"client_id": client_id, "redirect_uri": self.callback_url, "state": state}
        return f"{installation.web_url}/login/oauth/authorize?{urlencode(query)}"

    async def prove(self, installation: Installation, code: str) -> Proof:
        return await tokens.prove(self.ctx, installation, code, self.callback_url)

    async def revoke(self, installation: Installation, held: Mapping[str, str], /) -> None:
        await tokens.revoke(self.ctx, installation, held)

    async def install_from(
        self, caller: Caller, details: Mapping[str, str], code: str
    ) -> Installation:
        return await installing.convert(self.ctx, caller, details, code)

    def grants_of(self, installation_id: str) -> Sequence[str]:
        return [granting.grant_of(installation_id)]

    def grants(self, trigger: Trigger) -> Sequence[str]:
        if trigger.author_id is None or granting.sandbox_problem(self.ctx.settings):
            return ()
        return [Group.SANDBOX, *super().grants(trigger)]

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        found = () if owner_id else await installations_of(db, workspace_id, self.service)
        return [granting.grantable(self.ctx.settings, each) for each in found]

    async def brief(self, scene: Scene) -> str:
        if (installation_id := granting.installation_held(scene)) is None:
            return ""
        try:
            member_id = granting.whose_account(scene)
            tokens.usable(await account_of(self.ctx.db, installation_id, member_id))
        except tokens.NoToken as reason:
            return (
                f"<github>Without a GH_TOKEN variable, git and gh are signed out. {reason}</github>"
            )
        return (
            "<github>In the sandbox, git (over HTTPS) and gh are signed in to $GH_HOST as the "
            "person for whom you act. Your answer is not posted there unless you post it.</github>"
        )

    async def environment(self, invocation: Invocation) -> Mapping[str, str]:
        held = granting.installation_held(invocation.scene)
        installation = await installation_of(self.ctx.db, held) if held else None
        if installation is None or installation.problem:
            return {}
        token, account = (await self._secrets.environment(invocation)).get("GH_TOKEN"), None
        try:
            member_id = granting.whose_account(invocation.scene)
            if token:
                account = await account_of(self.ctx.db, installation.id, member_id)
            else:
                account, token = await tokens.token_of(self.ctx, installation, member_id)
        except tokens.NoToken as reason:  # the command may have nothing to do with GitHub
            if not token:
                return granting.signed_out(installation.web_url, str(reason))
        return granting.signed_in(installation.web_url, token, account)
