"""Makes an installation: of an app that GitHub creates from our manifest, or of one that exists."""

import hmac
import json
import re
from collections.abc import Mapping
from html import escape
from typing import Any
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from yarl import URL

from integrations.common.accounts import begin_flow
from integrations.common.base import integration_of
from integrations.common.installations import App, base_url, install
from integrations.common.troubles import Broken, refusing
from integrations.github.api import app_token, bearer, call
from integrations.github.kinds import KINDS, PERMISSIONS
from integrations.github.reading import shaped_at, text_at
from integrations.github.shapes import CODE, NUMBER, ORGANIZATION
from models.integrations import Installation
from models.triggers import TriggerType
from services.access import Caller
from services.context import Context
from services.errors import check_length, invalid
from services.permissions import Permission

GITHUB_COM = "https://github.com"
FORM_PATH = "/new"
MAX_NAME_CHARACTERS = 34  # GitHub's
_GIVEN = {"private_key": 10_000, "webhook_secret": 500, "client_id": 200, "client_secret": 500}
_FORM_HEADERS = {
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
}
_FORM = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>Create a GitHub app</title>
<h1>Create a GitHub app</h1>
<p>{host} will ask you to confirm the app “{name}”, and then send you back here.</p>
<form method="post" action="{to}"><input type="hidden" name="manifest" value="{manifest}">
<button autofocus>Continue to GitHub</button></form></html>"""


def is_hosted(web_url: str) -> bool:
    """By GitHub itself, as opposed to an Enterprise Server."""
    host = URL(web_url).host or ""
    return host == "github.com" or host.endswith(".ghe.com")


def api_url_of(web_url: str) -> str:
    return f"https://api.{URL(web_url).host}" if is_hosted(web_url) else f"{web_url}/api/v3"


def manifest(ctx: Context, name: str) -> dict[str, Any]:
    github = integration_of(ctx, TriggerType.GITHUB)
    return {
        "name": name,
        "url": ctx.public_url,
        "hook_attributes": {"url": github.events_url},
        "redirect_url": github.callback_url,
        "callback_urls": [github.callback_url],
        "public": False,
        "default_permissions": PERMISSIONS,
        "default_events": [*KINDS],
    }


async def begin_app(ctx: Context, caller: Caller, fields: Mapping[str, Any]) -> str:
    """The address of the page that hands GitHub the manifest."""
    caller.require(Permission.MANAGE_CONNECTORS)
    name, organization = fields["name"], fields.get("organization")
    check_length("name", name, MAX_NAME_CHARACTERS)
    if organization is not None and not ORGANIZATION.fullmatch(organization):
        raise invalid("organization", "must be an organization's login, such as `acme`")
    urls = await _urls(ctx, fields)
    state = await begin_flow(ctx, caller, TriggerType.GITHUB, details=urls)
    owner = f"/organizations/{organization}" if organization else ""
    to = f"{urls['web_url']}{owner}/settings/apps/new?state={state}"
    query = urlencode({"to": to, "name": name, "seal": _seal(ctx, to, name)})
    return f"{integration_of(ctx, TriggerType.GITHUB).events_url}{FORM_PATH}?{query}"


async def form_page(ctx: Context, request: Request) -> Response:
    """GitHub takes a manifest only as a browser's form, which the console may not post."""
    to, name, seal = (request.query_params.get(key, "") for key in ("to", "name", "seal"))
    if not hmac.compare_digest(seal.encode(), _seal(ctx, to, name).encode()):
        return PlainTextResponse("This address is not valid. Start again.", 404)
    values = {"to": to, "name": name, "host": URL(to).host or ""}
    values["manifest"] = json.dumps(manifest(ctx, name))
    page = _FORM.format_map({key: escape(value) for key, value in values.items()})
    return HTMLResponse(page, headers=_FORM_HEADERS)


async def convert(ctx: Context, caller: Caller, urls: Mapping[str, str], code: str) -> Installation:
    caller.require(Permission.MANAGE_CONNECTORS)
    url = f"{urls['api_url']}/app-manifests/{code}/conversions"
    made = (await call(ctx, "POST", url, {})).json if CODE.fullmatch(code) else None
    credentials = {key: text_at(made, key) for key in _GIVEN}
    credentials["private_key"] = text_at(made, "pem")
    if not (all(credentials.values()) and await _signed("0", credentials)):
        raise Broken("GitHub does not know this code, or it has expired. Start again.")
    return await _install(ctx, caller, urls, made, credentials)


async def add_app(ctx: Context, caller: Caller, fields: Mapping[str, Any]) -> Installation:
    """GitHub must accept the key. It has no way to test the two secrets."""
    caller.require(Permission.MANAGE_CONNECTORS)
    credentials = {key: fields[key].strip() for key in _GIVEN}
    for key, most in _GIVEN.items():
        check_length(re.sub("_(.)", lambda m: m[1].upper(), key), credentials[key], most)
    if not NUMBER.fullmatch(fields["app_id"]):
        raise invalid("appId", "must be the number on the app's settings page")
    urls = await _urls(ctx, fields)
    if (token := await _signed(fields["app_id"], credentials)) is None:
        raise invalid("privateKey", "must be the whole of the app's .pem file")
    with refusing():
        answer = await call(ctx, "GET", f"{urls['api_url']}/app", bearer(token))
        if answer.status != 200:
            problem = f"is not accepted for this `appId` (GitHub answered {answer.status})"
            raise invalid("privateKey", problem)
        if text_at(answer.json, "client_id") not in ("", credentials["client_id"]):
            raise invalid("clientId", "is not this app's")
        return await _install(ctx, caller, urls, answer.json, credentials)


async def _signed(app_id: str, credentials: Mapping[str, str]) -> str | None:
    """The app's token. None if its key can sign none."""
    import jwt

    try:
        return await app_token(app_id, credentials["private_key"])
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
        return None


async def _urls(ctx: Context, fields: Mapping[str, Any]) -> dict[str, str]:
    web, api = fields.get("web_url"), fields.get("api_url")
    web = GITHUB_COM if web is None else await base_url(ctx, "webUrl", web)
    api = api_url_of(web) if api is None else await base_url(ctx, "apiUrl", api)
    return {"web_url": web, "api_url": api}


async def _install(
    ctx: Context, caller: Caller, urls: Mapping[str, str], app: Any, credentials: Mapping[str, str]
) -> Installation:
    app_id, slug, web = shaped_at(app, "id", NUMBER), text_at(app, "slug")[:100], urls["web_url"]
    if not (app_id and slug):
        raise Broken("What answers at that address is not GitHub's API.")
    apps = "apps" if is_hosted(web) else "github-apps"
    config = {
        "appId": app_id,
        "slug": slug,
        "owner": text_at(app, "owner.login")[:100],
        "installUrl": f"{web}/{apps}/{quote(slug, '')}/installations/new",
    }
    name = text_at(app, "name")[:100] or slug
    made = App(name, web, urls["api_url"], app_id, config, credentials)
    return await install(ctx, caller, TriggerType.GITHUB, made)


def _seal(ctx: Context, to: str, name: str) -> str:
    """Or anyone could have our page post to an address of theirs."""
    signed = json.dumps(["github form", to, name]).encode()
    return hmac.digest(ctx.keyring.webhooks, signed, "sha256")[:20].hex()
