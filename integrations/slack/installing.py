"""The app's manifest, installing it, proving a member's account, and joining channels."""

import time
from typing import Any
from urllib.parse import urlencode

import msgspec
from sqlalchemy import delete, select

from infra.jobs import Job, enqueue
from integrations.common.access import installation_of, opened
from integrations.common.accounts import begin_flow
from integrations.common.base import Proof, integration_of
from integrations.common.installations import App, base_url, install
from integrations.common.troubles import Broken, Outage, pause_after, refusing
from integrations.slack.client import SlackError, as_bot, client
from integrations.slack.events import SUBSCRIBED
from models.base import now
from models.inbox import NotificationType
from models.integrations import Installation, flows
from models.jobs import Notify
from models.triggers import TriggerType
from services.access import Caller
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid
from services.permissions import Permission

WEB_URL = "https://slack.com"
MAX_NAME_CHARACTERS = 35
JOIN_ATTEMPTS = 60
SCOPES = (
    *("app_mentions:read", "channels:history", "channels:join", "channels:read", "chat:write"),
    *("files:read", "groups:history", "groups:read", "im:history", "im:read", "mpim:history"),
    *("mpim:read", "reactions:read", "reactions:write", "users:read"),
    "assistant:write",  # only an app that is declared an agent can show a status
)
_SETTING_UP = (flows.c.service == TriggerType.SLACK) & flows.c.installation_id.is_(None)


class JoinChannel(msgspec.Struct, frozen=True):
    installation_id: str
    channel: str
    definition_id: str
    member_id: str | None  # who chose it
    attempt: int = 1


async def begin_setup(ctx: Context, caller: Caller, name: str) -> tuple[dict[str, Any], str]:
    """The manifest, and the address at which Slack makes an app of it."""
    caller.require(Permission.MANAGE_CONNECTORS)
    check_length("name", name.strip(), MAX_NAME_CHARACTERS)
    await begin_flow(ctx, caller, TriggerType.SLACK)
    ours, name = integration_of(ctx, TriggerType.SLACK), name.strip()
    manifest = {
        "display_information": {"name": name},
        "features": {
            "bot_user": {"display_name": name, "always_online": True},
            "agent_view": {"agent_description": "Answers with your workspace's agents."},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
        },
        "oauth_config": {"redirect_urls": [ours.callback_url], "scopes": {"bot": [*SCOPES]}},
        "settings": {
            "event_subscriptions": {"request_url": ours.events_url, "bot_events": [*SUBSCRIBED]},
            "org_deploy_enabled": False,
            "socket_mode_enabled": False,
            "token_rotation_enabled": False,
        },
    }
    query = urlencode({"new_app": 1, "manifest_json": msgspec.json.encode(manifest).decode()})
    return manifest, f"https://api.slack.com/apps?{query}"


async def is_being_set_up(ctx: Context) -> bool:
    under_way = select(flows.c.digest).where(_SETTING_UP, flows.c.expires_at > now())
    return bool(await ctx.db.run(under_way.limit(1)))


async def install_slack(
    ctx: Context,
    caller: Caller,
    *,
    bot_token: str,
    signing_secret: str,
    client_id: str | None,
    client_secret: str | None,
    web_url: str | None,
) -> Installation:
    caller.require(Permission.MANAGE_CONNECTORS)
    credentials = {
        "bot_token": _checked("botToken", bot_token),
        "signing_secret": _checked("signingSecret", signing_secret),
    }
    if not credentials["bot_token"].startswith("xoxb-"):
        raise invalid("botToken", "must be the bot's token, which begins with `xoxb-`")
    if client_id or client_secret:
        client_id = _checked("clientId", client_id or "")
        credentials["client_secret"] = _checked("clientSecret", client_secret or "")
    web_url = await base_url(ctx, "webUrl", web_url) if web_url else WEB_URL
    slack = client(ctx, f"{web_url}/api", credentials["bot_token"])
    with refusing():
        try:
            who = await slack.auth_test()
        except Broken:
            raise invalid("botToken", "is refused by Slack") from None
        app_id = (await slack.bots_info(bot=who["bot_id"]))["bot"]["app_id"]
    config = {
        "appId": app_id,
        "teamId": who["team_id"],
        "teamUrl": str(who["url"]).rstrip("/"),
        "botUserId": who["user_id"],
        "botId": who["bot_id"],
        "clientId": client_id or None,
        "installedAt": int(time.time()),
    }
    app = App(f"Slack ({who['team']})", web_url, f"{web_url}/api", app_id, config, credentials)
    made = await install(ctx, caller, TriggerType.SLACK, app)
    await ctx.db.run(delete(flows).where(_SETTING_UP, flows.c.workspace_id == caller.workspace_id))
    return made


def _checked(field: str, secret: str) -> str:
    check_length(field, secret := secret.strip(), 500)
    if not (secret.isascii() and secret.isprintable()):
        raise invalid(field, "must be printable ASCII, as Slack shows it")
    return secret


def sign_in_url(installation: Installation, callback_url: str, state: str) -> str:
    if not (client_id := installation.config["clientId"]):
        message = "Linking needs the app's `clientId` and `clientSecret`. Install it with them."
        raise Refusal(Code.INVALID_STATE, message)
    query = {
        "response_type": "code",
        "scope": "openid profile",
        "client_id": client_id,
        "team": installation.config["teamId"],
        "redirect_uri": callback_url,
        "state": state,
    }
    return f"{installation.web_url}/openid/connect/authorize?{urlencode(query)}"


async def prove(ctx: Context, installation: Installation, callback_url: str, code: str) -> Proof:
    """The person's token is used once, to ask who they are, and is not kept."""
    secret = (await opened(ctx, installation.credentials)).get("client_secret", "")
    form = {"client_id": installation.config["clientId"], "client_secret": secret}
    form |= {"code": code, "redirect_uri": callback_url}
    # The SDK's method for this uses a class that aiohttp is removing.
    granted = await client(ctx, installation.api_url).api_call("openid.connect.token", params=form)
    who = await client(ctx, installation.api_url, granted["access_token"]).openid_connect_userInfo()
    if who["https://slack.com/team_id"] != installation.config["teamId"]:
        raise Refusal(Code.INVALID_STATE, "That account is in another Slack workspace.")
    user_id = who["https://slack.com/user_id"]
    return Proof(user_id, who.get("name") or user_id)


async def join_channel(ctx: Context, job: JoinChannel) -> None:
    """Whoever chose a channel that the bot cannot join is told."""
    installation = await installation_of(ctx.db, job.installation_id)
    if installation is None or installation.problem:
        return
    try:
        async with as_bot(ctx, installation) as slack:
            if not (await slack.conversations_info(channel=job.channel))["channel"].get(
                "is_member",
                True,  # a direct message does not say
            ):
                await slack.conversations_join(channel=job.channel)
        return
    except Broken:
        return
    except (Outage, SlackError) as trouble:
        if isinstance(trouble, Outage) and job.attempt < JOIN_ATTEMPTS:
            again = msgspec.structs.replace(job, attempt=job.attempt + 1)
            later = Job(again, pause_after(trouble, job.attempt))
        elif job.member_id is None:
            return
        else:
            notice = Notify(
                installation.workspace_id,
                job.member_id,
                NotificationType.CONNECTION_BROKEN,
                f"join:{job.definition_id}:{job.channel}",
                f"The bot is not in channel {job.channel}",
                f"{trouble} Invite the bot there with /invite, as a private channel always needs.",
                definition_id=job.definition_id,
            )
            later = Job(notice)
    async with ctx.db.transaction() as tx:
        await enqueue(tx, [later])
