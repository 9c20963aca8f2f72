"""A stand-in for Slack, which enforces what Slack documents, and sends signed events."""

import asyncio
import hashlib
import hmac
import itertools
import json
import re
import secrets
import time
from collections import defaultdict

from aiohttp import web
from yarl import URL

from tests.support.client import PATIENCE_SECONDS

TOKEN, SECRET = "xoxb-the-bots-token", "the-signing-secret"
CLIENT_ID, CLIENT_SECRET = "1.2", "the-client-secret"
APP, TEAM, BOT, BOT_USER = "A1", "T1", "B1", "U0BOT"
ADA, BEN, OTHER_BOT = "U1ADA", "U2BEN", "U3BOT"
GENERAL, RANDOM, PRIVATE, HIDDEN, DIRECT = "C1", "C2", "C3", "C4", "D1"
HELLO = f"<@{BOT_USER}> hello"
PAGE = 2  # Slack may give fewer than were asked for
SCOPES = {
    "agents.sessions.setStatus": "chat:write",
    "bots.info": "users:read",
    "chat.postMessage": "chat:write",
    "conversations.history": "channels:history",
    "conversations.info": "channels:read",
    "conversations.join": "channels:join",
    "conversations.list": "channels:read",
    "conversations.replies": "channels:history",
    "files.info": "files:read",
    "reactions.add": "reactions:write",
    "users.info": "users:read",
    "users.list": "users:read",
}
TAKE_JSON = ("agents.sessions.setStatus", "chat.postMessage")


class NotOk(Exception):
    pass


def signed(body, secret=SECRET, at=None):
    at = str(int(time.time()) if at is None else at)
    digest = hmac.new(secret.encode(), f"v0:{at}:".encode() + body, hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": f"v0={digest}"}


def envelope(event):
    return {
        "token": "a-verification-token",
        "type": "event_callback",
        "team_id": TEAM,
        "api_app_id": APP,
        "event_id": f"Ev{secrets.token_hex(6)}",
        "event_time": int(time.time()),
        "event": event,
    }


def _channel(id, name, private, member):
    return {"id": id, "name": name, "is_private": private, "is_member": member}


class Slack:
    """`faults[method]` scripts its next calls: 429, 503, an error's code, or `(when, gate)`.

    The gate holds the call "before" or "after" it takes effect. "lost" takes effect and says 503.
    """

    def __init__(self, http):
        self.http, self.events_url = http, None
        self.token, self.scopes = TOKEN, set(SCOPES.values())
        self.channels = {
            GENERAL: _channel(GENERAL, "general", False, True),
            RANDOM: _channel(RANDOM, "random", False, False),
            PRIVATE: _channel(PRIVATE, "plans", True, True),
            HIDDEN: _channel(HIDDEN, "hidden", True, False),
            DIRECT: {"id": DIRECT, "is_im": True},
        }
        names = {BOT_USER: "Antiphon", OTHER_BOT: "Echo", BEN: "Ben", ADA: "Ada"}
        self.users = {
            id: {"id": id, "real_name": name, "is_bot": "BOT" in id} for id, name in names.items()
        }
        self.messages, self.faults = defaultdict(list), defaultdict(list)
        self.files, self.codes, self.calls, self.reactions, self.statuses = {}, {}, [], [], []
        self.too_soon = []  # calls that did not wait for `Retry-After`
        self._limited_until, self._numbers = {}, itertools.count(1)
        self._changed = asyncio.Event()

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/api/{method}", self._handle)
        app.router.add_get("/files/{id}", self._download)
        self._runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    # What people do.

    async def install(self, client, selection="id", **input):
        given = {"botToken": self.token, "signingSecret": SECRET, "webUrl": self.url}
        given |= {"clientId": CLIENT_ID, "clientSecret": CLIENT_SECRET} | input
        selection = f"installation {{ {selection} }}"
        made = await client.mutate("installSlack", "InstallSlackInput", selection, **given)
        self.events_url = f"{client.url}/integrations/slack"
        self.installation_id = made["installation"]["id"]
        return made["installation"]

    async def watch(self, client, definition_id, events=("mention",), filter=None, **settings):
        made = await client.mutate(
            "createTrigger",
            "CreateTriggerInput",
            "trigger { id }",
            definitionId=definition_id,
            type="SLACK",
            enabled=True,
            filter=filter,
            settings={"installationId": self.installation_id, "events": events} | settings,
        )
        return made["trigger"]["id"]

    async def link(self, client, user, selection="externalId name", **options):
        done = await client.mutate(
            "finishIntegrationFlow",
            "FinishIntegrationFlowInput",
            f"installation {{ myAccount {{ {selection} }} }}",
            callback=await self.approved(client, user, **options),
        )
        return done["installation"]["myAccount"]

    async def approved(self, client, user, team=TEAM):
        """Where the browser of someone who signs in is sent back to."""
        ours = {"installationId": self.installation_id}
        begun = await client.mutate(
            "linkAccount", "InstallationIdInput", "authorizationUrl", **ours
        )
        url = URL(begun["authorizationUrl"])
        assert str(url.with_query(None)) == f"{self.url}/openid/connect/authorize"
        assert url.query["client_id"] == CLIENT_ID and "openid" in url.query["scope"].split()
        self.codes[code := secrets.token_hex(8)] = (user, team, url.query["redirect_uri"])
        return str(URL(url.query["redirect_uri"]).with_query(code=code, state=url.query["state"]))

    def write(self, text, user=ADA, channel=GENERAL, thread=None, **more):
        """A message's events. One that mentions the bot in a channel has two."""
        more |= {"bot_id": f"B{user}"} if self.users[user]["is_bot"] else {}
        message = self._store(channel, thread, user=user, text=text, **more)
        event = message | {"channel": channel, "event_ts": message["ts"]}
        events = [event | {"channel_type": "im" if channel == DIRECT else "channel"}]
        if f"<@{BOT_USER}>" in text and channel != DIRECT:
            events.append(event | {"type": "app_mention"})
        return [envelope(each) for each in events]

    async def say(self, *arguments, **options):
        """Gives the message's `ts`."""
        await self.deliver(*(payloads := self.write(*arguments, **options)))
        return payloads[0]["event"]["ts"]

    async def happen(self, type, **fields):
        await self.deliver(envelope({"type": type, "event_ts": self._ts()} | fields))

    async def deliver(self, *payloads, retry=None):
        for payload in payloads:
            body = json.dumps(payload).encode()
            headers = signed(body) | ({"X-Slack-Retry-Num": str(retry)} if retry else {})
            assert await self.post(body, headers) == (200, {})

    async def post(self, body, headers):
        async with self.http.post(self.events_url, data=body, headers=headers) as response:
            return response.status, await response.json()

    def add_file(self, id, name, content, address=None):
        self.files[id] = (name, content, address or f"{self.url}/files/{id}")

    def ours(self, thread, channel=GENERAL):
        """The bot's messages in a thread, without their links to the console."""
        return [
            each["text"].partition("<http://127.0.0.1")[0].strip()
            for each in self.messages[channel]
            if each.get("thread_ts") == thread and each["user"] == BOT_USER
        ]

    async def answers(self, thread, count, channel=GENERAL):
        await self.until(lambda: len(self.ours(thread, channel)) >= count)
        return self.ours(thread, channel)

    async def until(self, holds):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not holds():
                self._changed.clear()
                await self._changed.wait()

    # The API.

    def _ts(self):
        return f"{int(time.time())}.{next(self._numbers):06}"

    def _store(self, channel, thread, **fields):
        message = {"type": "message", "ts": self._ts(), **fields}
        self.messages[channel].append(message | ({"thread_ts": thread} if thread else {}))
        return self.messages[channel][-1]

    async def _handle(self, request):
        method = request.match_info["method"]
        given = dict(request.query) | dict(await request.post())
        if request.content_type == "application/json" and method in TAKE_JSON:
            given = await request.json()
        self.calls.append(method)
        if time.monotonic() < self._limited_until.get(method, 0):
            self.too_soon.append(method)
        fault = self.faults[method].pop(0) if self.faults[method] else None
        when, gate = fault if isinstance(fault, tuple) else (None, None)
        try:
            if fault == 429:
                self._limited_until[method] = time.monotonic() + 0.9
                limited = {"ok": False, "error": "ratelimited"}
                return web.json_response(limited, status=429, headers={"Retry-After": "1"})
            if fault == 503:
                return web.Response(status=503, text="<html>Down</html>")
            if isinstance(fault, str) and fault != "lost":
                raise NotOk(fault)
            if when == "before":
                await gate.hold()
            result = self._call(method, request.headers.get("Authorization"), given)
            if when == "after":
                await gate.hold()
            return web.json_response({"ok": True} | result, status=503 if fault == "lost" else 200)
        except NotOk as error:
            return web.json_response({"ok": False, "error": str(error)})
        finally:
            self._changed.set()

    def _call(self, method, authorization, given):
        if method.startswith("openid."):
            return getattr(self, "_" + method.split(".")[-1].lower())(authorization, given)
        if self.token is None or authorization != f"Bearer {self.token}":
            raise NotOk("invalid_auth")
        if method in SCOPES and SCOPES[method] not in self.scopes:
            raise NotOk("missing_scope")
        return getattr(self, "_" + method.replace(".", "_").lower())(given)

    async def _download(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            raise web.HTTPFound("/signin")
        return web.Response(body=self.files[request.match_info["id"]][1])

    def _seen(self, id):
        channel = self.channels.get(id)
        if channel is None or (channel.get("is_private") and not channel["is_member"]):
            raise NotOk("channel_not_found")
        return channel

    def _joined(self, id):
        if not self._seen(id).get("is_member", True):
            raise NotOk("not_in_channel")
        return self.messages[id]

    def _page(self, key, items, given):
        if not re.fullmatch("at:[0-9]+", cursor := given.get("cursor", "at:0")):
            raise NotOk("invalid_cursor")
        start = int(cursor.removeprefix("at:"))
        cursor = f"at:{start + PAGE}" if start + PAGE < len(items) else ""
        return {key: items[start : start + PAGE], "response_metadata": {"next_cursor": cursor}}

    def _history(self, messages, given):
        hidden = () if given.get("include_all_metadata") in ("1", "true") else ("metadata",)
        shown = [
            {name: value for name, value in each.items() if name not in hidden}
            for each in messages
            if float(each["ts"]) > float(given.get("oldest", 0))
        ]
        return self._page("messages", shown, given)

    def _auth_test(self, _):
        team = {"team": "Acme", "team_id": TEAM, "url": "https://acme.slack.test/"}
        return team | {"user_id": BOT_USER, "bot_id": BOT}

    def _bots_info(self, given):
        return {"bot": {"id": given["bot"], "app_id": APP}}

    def _chat_postmessage(self, given):
        channel = DIRECT if given["channel"] in self.users else given["channel"]
        self._joined(channel)
        if not given.get("text"):
            raise NotOk("no_text")
        if len(given["text"]) > 4000:  # Slack itself would split it, wherever that falls
            raise NotOk("msg_too_long")
        fields = {name: given[name] for name in ("text", "metadata") if name in given}
        fields["pings"] = "<!" in given["text"] or bool(given.get("link_names"))
        made = self._store(channel, given.get("thread_ts"), user=BOT_USER, bot_id=BOT, **fields)
        return {"channel": channel, "ts": made["ts"]}

    def _conversations_list(self, given):
        private = "private_channel" in given.get("types", "")
        listed = [
            each
            for each in self.channels.values()
            if "name" in each and (not each["is_private"] or (private and each["is_member"]))
        ]
        return self._page("channels", listed, given)

    def _conversations_info(self, given):
        return {"channel": self._seen(given["channel"])}

    def _conversations_join(self, given):
        if (channel := self._seen(given["channel"])).get("is_private", True):
            raise NotOk("method_not_supported_for_channel_type")
        channel["is_member"] = True
        return {"channel": channel}

    def _conversations_history(self, given):
        top = [each for each in self._joined(given["channel"]) if "thread_ts" not in each]
        return self._history(top[::-1], given)

    def _conversations_replies(self, given):
        messages = self._joined(given["channel"])
        if not (found := [m for m in messages if given["ts"] in (m["ts"], m.get("thread_ts"))]):
            raise NotOk("thread_not_found")
        return self._history(found, given)

    def _users_info(self, given):
        if given["user"] not in self.users:
            raise NotOk("user_not_found")
        return {"user": self.users[given["user"]]}

    def _users_list(self, given):
        return self._page("members", list(self.users.values()), given)

    def _files_info(self, given):
        if given["file"] not in self.files:
            raise NotOk("file_not_found")
        name, _, address = self.files[given["file"]]
        return {"file": {"id": given["file"], "name": name, "url_private_download": address}}

    def _reactions_add(self, given):
        if given["timestamp"] not in [each["ts"] for each in self._joined(given["channel"])]:
            raise NotOk("message_not_found")
        self.reactions.append((given["timestamp"], given["name"]))
        return {}

    def _agents_sessions_setstatus(self, given):
        self._joined(given["channel_id"])
        if given["status"] not in ("active", "processing", "suspended", "closed"):
            raise NotOk("invalid_arguments")
        self.statuses.append((given["thread_ts"], given["status"]))
        return {}

    def _token(self, _, given):
        if (given["client_id"], given["client_secret"]) != (CLIENT_ID, CLIENT_SECRET):
            raise NotOk("bad_client_secret")
        user, team, redirect_uri = self.codes.pop(given["code"], (None, None, None))
        if redirect_uri != given["redirect_uri"]:
            raise NotOk("invalid_code")
        return {"access_token": f"xoxp-{user}-{team}"}

    def _userinfo(self, authorization, _):
        user, _, team = authorization.removeprefix("Bearer xoxp-").partition("-")
        if user not in self.users:
            raise NotOk("invalid_auth")
        ids = {"https://slack.com/user_id": user, "https://slack.com/team_id": team}
        return ids | {"name": self.users[user]["real_name"]}
