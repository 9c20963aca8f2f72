"""A stand-in for a GitHub Enterprise Server, which enforces what GitHub documents."""

import asyncio
import base64
import hmac
import json
import math
import os
import secrets
import time
from collections import Counter
from datetime import UTC, datetime
from functools import cache

import jwt
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from yarl import URL

APP_ID, SLUG, CLIENT_ID = 4711, "acme-agents", "Iv1.acme"
ACCOUNT = 77  # GitHub's id for the app's installation on the organization
USERS = {
    login: {"id": number, "login": login, "type": "Bot" if "[" in login else "User"}
    for number, login in enumerate(("ada", "ben", "stranger", "other[bot]", f"{SLUG}[bot]"), 1)
}
REPOSITORY = {"id": 900, "full_name": "acme/site", "private": True, "owner": {"id": 800}}
_MANIFEST_KEYS = {"name", "url", "hook_attributes", "redirect_url", "callback_urls", "public"}
_NEEDS = {
    "contents": "push create delete release commit_comment fork gollum",
    "issues": "issues issue_comment milestone",
    "pull_requests": "pull_request pull_request_review pull_request_review_comment "
    "pull_request_review_thread",
    "discussions": "discussion discussion_comment",
    "checks": "check_run check_suite",
    "actions": "workflow_run workflow_job",
    "statuses": "status",
    "organization_projects": "projects_v2_item",
    "members": "member",
    "metadata": "repository public star watch label",
}


@cache
def key_pair():
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(*form, serialization.NoEncryption()).decode(), key.public_key()


def signed(kind, body, secret, delivery=None, app_id=APP_ID):
    return {
        "content-type": "application/json",
        "x-github-event": kind,
        "x-github-delivery": delivery or secrets.token_hex(16),
        "x-github-hook-installation-target-id": str(app_id),
        "x-hub-signature-256": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex(),
    }


class GitHub:
    """`trouble` is an async function of a request to the API, whose response takes its place."""

    def __init__(self, http, git_root=None):
        self.http, self.git_root = http, git_root
        self.webhook_secret, self.client_secret = secrets.token_hex(20), secrets.token_hex(20)
        self.collaborators, self.repositories, self.comments = {"ada", "ben"}, [REPOSITORY], {}
        self.key_revoked, self.trouble, self.user_seconds = False, None, 28_800
        self.calls, self.git_users = Counter(), []
        self.installation_tokens, self.user_tokens = set(), {}
        self._codes, self._refresh_tokens = {}, {}

    async def __aenter__(self):
        api, app = "/api/v3", web.Application(middlewares=[self._counting])
        repo = api + "/repos/{owner}/{name}"
        app.add_routes(
            [
                web.post("/organizations/acme/settings/apps/new", self._register),
                web.post(api + "/app-manifests/{code}/conversions", self._convert),
                web.get(api + "/app", self._app),
                web.get(api + "/app/installations", self._accounts),
                web.post(api + "/app/installations/{id}/access_tokens", self._issue),
                web.get(api + "/installation/repositories", self._repositories),
                web.get(repo + "/collaborators/{login}", self._collaborates),
                web.get(api + "/orgs/{owner}/members/{login}", self._collaborates),
                web.get(repo + "/{kind:issues|pulls}/{number}/comments", self._comments),
                web.get("/login/oauth/authorize", self._authorize),
                web.post("/login/oauth/access_token", self._exchange),
                web.get(api + "/user", self._user),
                web.delete(f"{api}/applications/{CLIENT_ID}/token", self._revoke),
                web.route("*", r"/acme/{path:.+\.git/.*}", self._git),
            ]
        )
        self._runner = web.AppRunner(app, shutdown_timeout=0.01, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def credentials(self):
        return {
            "webUrl": self.url,
            "appId": str(APP_ID),
            "privateKey": key_pair()[0],
            "webhookSecret": self.webhook_secret,
            "clientId": CLIENT_ID,
            "clientSecret": self.client_secret,
        }

    async def deliver(self, client, kind, payload, delivery=None, secret=None):
        body = json.dumps(payload, separators=(" ,\n", " : ")).encode()
        headers = signed(kind, body, secret or self.webhook_secret, delivery)
        url = f"{client.url}/integrations/github"
        async with self.http.post(url, data=body, headers=headers) as response:
            return response.status

    async def approve(self, url, login):
        """Where the browser of someone who is signed in is sent back to."""
        async with self.http.get(url, headers={"x-user": login}, allow_redirects=False) as response:
            return response.headers["location"]

    def forget(self, login):
        for held in (self.user_tokens, self._refresh_tokens):
            for token in [token for token, value in held.items() if value[0] == login]:
                del held[token]

    @web.middleware
    async def _counting(self, request, handler):
        self.calls[handler.__name__.lstrip("_")] += 1
        instead = await self.trouble(request) if self.trouble else None
        return await handler(request) if instead is None else instead

    def _back(self, url, request, grant):
        self._codes[code := secrets.token_hex(10)] = grant
        return web.HTTPFound(URL(url).with_query(code=code, state=request.query["state"]))

    async def _register(self, request):
        manifest = json.loads((await request.post())["manifest"])
        allowed = " ".join(_NEEDS[each] for each in manifest.pop("default_permissions")).split()
        if set(manifest.pop("default_events")) - set(allowed) or manifest.keys() - _MANIFEST_KEYS:
            raise web.HTTPUnprocessableEntity
        self.manifest = manifest
        raise self._back(manifest["redirect_url"], request, "manifest")

    async def _convert(self, request):
        if self._codes.pop(request.match_info["code"], None) != "manifest":
            raise web.HTTPNotFound
        held = {"webhook_secret": self.webhook_secret, "client_secret": self.client_secret}
        return web.json_response(self._described() | held | {"pem": key_pair()[0]}, status=201)

    def _described(self):
        return {"id": APP_ID, "slug": SLUG, "name": "Acme Agents", "client_id": CLIENT_ID}

    def _check_app(self, request):
        try:
            claims = jwt.decode(_token(request), key_pair()[1], ["RS256"], issuer=str(APP_ID))
        except jwt.PyJWTError:
            raise web.HTTPUnauthorized from None
        if self.key_revoked or claims["exp"] > time.time() + 600:
            raise web.HTTPUnauthorized

    def _check_installation(self, request):
        if _token(request) not in self.installation_tokens:
            raise web.HTTPUnauthorized

    def _login_of(self, token):
        login, until = self.user_tokens.get(token, (None, 0))
        if until < time.time():
            raise web.HTTPUnauthorized(headers={"www-authenticate": 'Basic realm="GitHub"'})
        return login

    async def _app(self, request):
        self._check_app(request)
        return web.json_response(self._described())

    async def _accounts(self, request):
        self._check_app(request)
        return _page(request, [{"id": ACCOUNT}])

    async def _issue(self, request):
        self._check_app(request)
        if request.match_info["id"] != str(ACCOUNT):
            raise web.HTTPNotFound
        self.installation_tokens.add(token := f"ghs_{secrets.token_hex(18)}")
        until = datetime.fromtimestamp(time.time() + 3600, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return web.json_response({"token": token, "expires_at": until}, status=201)

    async def _repositories(self, request):
        self._check_installation(request)
        return _page(request, self.repositories, "repositories")

    async def _collaborates(self, request):
        self._check_installation(request)
        return web.Response(
            status=204 if request.match_info["login"] in self.collaborators else 404
        )

    async def _comments(self, request):
        self._check_installation(request)
        return _page(request, self.comments.get("{kind}/{number}".format(**request.match_info), []))

    async def _authorize(self, request):
        if request.query["client_id"] != CLIENT_ID:
            raise web.HTTPNotFound
        back = request.query["redirect_uri"]
        raise self._back(back, request, (request.headers["x-user"], back))

    async def _exchange(self, request):
        """A refusal has status 200, and a renewal kills both old tokens."""
        given = await request.json()
        if request.headers["accept"] != "application/json":
            return web.Response(text="error=this_is_a_form")
        if (given["client_id"], given["client_secret"]) != (CLIENT_ID, self.client_secret):
            return web.json_response({"error": "incorrect_client_credentials"})
        if given.get("grant_type") == "refresh_token":
            login, access = self._refresh_tokens.pop(given["refresh_token"], (None, None))
            self.user_tokens.pop(access, None)
            if login is None:
                return web.json_response({"error": "bad_refresh_token"})
        else:
            login, back = self._codes.pop(given["code"], (None, None))
            if back != given["redirect_uri"]:
                return web.json_response({"error": "bad_verification_code"})
        access, refresh = f"ghu_{secrets.token_hex(18)}", f"ghr_{secrets.token_hex(38)}"
        self.user_tokens[access] = login, time.time() + self.user_seconds
        self._refresh_tokens[refresh] = login, access
        made = {"access_token": access, "refresh_token": refresh, "expires_in": self.user_seconds}
        return web.json_response(made)

    async def _user(self, request):
        return web.json_response(USERS[self._login_of(_token(request))])

    async def _revoke(self, request):
        if base64.b64decode(_token(request)).decode() != f"{CLIENT_ID}:{self.client_secret}":
            raise web.HTTPUnauthorized
        del self.user_tokens[(await request.json())["access_token"]]
        return web.Response(status=204)

    async def _git(self, request):
        login = self._login_of(base64.b64decode(_token(request)).decode().partition(":")[2])
        self.git_users.append(login)
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.git_root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": "/" + request.match_info["path"],
            "QUERY_STRING": request.query_string,
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.content_type,
            "REMOTE_USER": login,
        }
        pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
        git = await asyncio.create_subprocess_exec("git", "http-backend", env=variables, **pipes)
        head, _, body = (await git.communicate(await request.read()))[0].partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return web.Response(body=body, headers=headers)


def _token(request):
    return request.headers.get("authorization", "").partition(" ")[2]


def _page(request, items, key=None):
    size, page = min(100, int(request.query.get("per_page", 30))), int(request.query.get("page", 1))
    last, shown = math.ceil(len(items) / size), items[(page - 1) * size : page * size]
    pages = {"next": page + 1, "last": last} if page < last else {"first": 1}
    links = (f'<{request.url.update_query(page=n)}>; rel="{rel}"' for rel, n in pages.items())
    return web.json_response({key: shown} if key else shown, headers={"link": ", ".join(links)})


INSTALLATION = (
    "id service name status problem config grants eventsUrl myAccount { id name problem }"
)


async def add_app(client, github, **input):
    selection = f"installation {{ {INSTALLATION} }}"
    fields = github.credentials() | input
    return (await client.mutate("addGitHubApp", "AddGitHubAppInput", selection, **fields))[
        "installation"
    ]


async def act_on(client, field, installation, selection="installation { status }"):
    return await client.mutate(
        field, "InstallationIdInput", selection, installationId=installation["id"]
    )


async def finish(client, callback):
    selection = f"installation {{ {INSTALLATION} }}"
    done = await client.mutate(
        "finishIntegrationFlow", "FinishIntegrationFlowInput", selection, callback=callback
    )
    return done["installation"]


async def approved(client, github, installation, login):
    begun = await act_on(client, "linkAccount", installation, "authorizationUrl")
    return await github.approve(begun["authorizationUrl"], login)


async def link(client, github, installation, login):
    return (await finish(client, await approved(client, github, installation, login)))["myAccount"]


async def watch(client, installation, *events, routine_id=None, filter=None, **settings):
    """The id of a routine, by default a new one, that now has such a trigger."""
    routine_id = routine_id or await client.create_routine()
    settings |= {"installationId": installation["id"], "events": events}
    await client.create_webhook(routine_id, type="GITHUB", settings=settings, filter=filter)
    return routine_id


def post(login, body, id=1, **more):
    return {"id": id, "user": USERS[login], "body": body, "author_association": "NONE"} | more


def commented(login, body, number=5, **more):
    return {
        "action": "created",
        "issue": post("stranger", "It crashes.", number=number, title="A bug"),
        "comment": post(login, body, **{"id": 10_000} | more),
        "repository": REPOSITORY,
        "sender": USERS[login],
        "installation": {"id": ACCOUNT},
    }
