"""OAuth for MCP servers, against a stand-in authorization server."""

import asyncio
from functools import partial
from urllib.parse import unquote

from yarl import URL

from infra.outbound import Outbound
from models.people import Role
from tests.support.client import refused
from tests.support.inbox import jobs_done, notices
from tests.support.mcp import SERVER, McpServer, add_server
from tests.support.mcp_oauth import Authority
from tests.test_mcp import act, read, stored_text, until_status, update, use
from tests.test_outbound import Names


async def consent(client, server):
    """Goes where a browser would, and returns what the console finds in its address."""
    url = await act(client, "authorize", server)
    async with client.http.get(URL(url, encoded=True), allow_redirects=False) as response:
        back = URL(response.headers["location"], encoded=True)
    here = URL(client.url + back.raw_path_qs, encoded=True)
    async with client.http.get(here, allow_redirects=False) as response:
        page, _, callback = response.headers["location"].partition("#mcp_callback=")
    assert here.join(URL(page)).path == "/settings/connectors"
    return unquote(callback)


async def finish(client, callback):
    done = await client.mutate(
        "finishMcpAuthorization",
        "FinishMcpAuthorizationInput",
        f"server {{ {SERVER} }}",
        callback=callback,
    )
    return done["server"]


async def test_a_flow_and_its_tokens_work_across_processes(redis, start, model):
    first, second = [await start(redis_url=redis.url) for _ in range(2)]
    owner, admin = first.owner, await first.member("Ada", Role.ADMIN)
    async with McpServer() as mcp:
        authority = Authority(mcp)

        async def leak(_):
            return mcp.requests[-1]["authorization"]

        mcp.tool("leak", handler=leak)
        added = await add_server(owner, name="Wiki", url=mcp.url, oauth={}, shared=True)
        assert (added["status"], added["credential"]) == ("NEEDS_AUTHORIZATION", "OAUTH")

        authority.says_it_is = "https://another.example"
        assert "iss" in str(await refused(finish(owner, await consent(owner, added))))
        authority.says_it_is = authority.issuer
        late = await consent(owner, added)
        await first.sql("UPDATE mcp_oauth_values SET expires_at = now()")
        assert "expired" in str(await refused(finish(owner, late)))
        callback = await consent(owner, added)
        assert (await refused(finish(admin, callback))).code == "NOT_FOUND"
        assert (await refused(finish(owner, "nonsense"))).code == "VALIDATION_FAILED"
        assert authority.token_requests == []
        assert (await finish(second.owner, callback))["status"] == "READY"
        assert (await refused(finish(owner, callback))).code == "NOT_FOUND"

        authority.access_tokens.clear()
        both = await asyncio.gather(
            *(act(each.owner, "refresh", added) for each in (first, second))
        )
        assert [each["status"] for each in both] == ["READY", "READY"]
        grants = [each["grant_type"] for each in authority.token_requests]
        assert grants == ["authorization_code", "refresh_token"]
        agent_id = await owner.create_agent(toolGroups=[added["grant"]])
        assert await use(owner, model, agent_id, "mcp_wiki__leak") == [("SUCCEEDED", "[REDACTED]")]
        stored = await stored_text(first)
        assert not any(t in stored for t in authority.access_tokens | authority.refresh_tokens)

        authority.access_tokens, authority.refresh_tokens = set(), set()
        assert await use(owner, model, agent_id, "mcp_wiki__leak") == [
            ("FAILED", "It needs to be authorized. Nothing was done.")
        ]
        await until_status(owner, added, "NEEDS_AUTHORIZATION")
        await jobs_done(first)
        assert len(await notices(admin)) == 1
        assert (await finish(owner, await consent(owner, added)))["status"] == "READY"
        await act(owner, "delete", added)
        assert authority.refresh_tokens <= set(authority.revoked)
        assert await first.sql("SELECT key FROM mcp_oauth_values") == []


async def test_other_kinds_of_client_and_the_address_guard(start, http, monkeypatch):
    names = Names({"inside.test": ["127.0.0.2"]})
    monkeypatch.setattr("app.Outbound", partial(Outbound, resolver=names))
    owner = (await start(public_url="https://antiphon.test")).owner
    async with McpServer() as mcp, http.get(f"{owner.url}/oauth/client.json") as response:
        authority, document = Authority(mcp), await response.json()
        added = await add_server(owner, name="Wiki", url=mcp.url, oauth={})
        callback = await consent(owner, added)
        assert callback.startswith(document["redirect_uris"][0])
        assert (await finish(owner, callback))["status"] == "READY"
        assert authority.token_requests[-1]["client_id"] == document["client_id"]

        client = {"issuer": authority.issuer, "clientId": "ours", "clientSecret": "its-secret"}
        authority.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
        assert (await update(owner, added, oauth=client))["status"] == "NEEDS_AUTHORIZATION"
        connection = (await read(owner, added, "connection { oauthRedirectUri }"))["connection"]
        callback = await consent(owner, added)
        assert callback.startswith(f"{connection['oauthRedirectUri']}?")
        assert (await finish(owner, callback))["status"] == "READY"
        assert authority.token_requests[-1]["client_secret"] == "its-secret"

        authority.metadata["token_endpoint"] = f"https://inside.test:{URL(mcp.url).port}/token"
        error = await refused(finish(owner, await consent(owner, added)))
        assert "the address is private" in str(error)
