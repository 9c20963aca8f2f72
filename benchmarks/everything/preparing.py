"""What some mutations need first. Each gives values for the `$names` of its arguments."""

from tests.support import github
from tests.support.mcp import McpServer, add_server
from tests.support.mcp_oauth import Authority
from tests.support.slack import ADA
from tests.test_mcp import act
from tests.test_mcp_oauth import consent


async def _github(bench):
    stand_in = await bench.stack.enter_async_context(github.GitHub(bench.owner.http))
    given = stand_in.credentials()
    return {
        "github_url": given["webUrl"],
        "app_id": given["appId"],
        "private_key": given["privateKey"],
        "client_id": given["clientId"],
        "secret": given["clientSecret"],
    }


async def _approved_in_slack(bench):
    return {"linking_callback": await bench.stand_ins["slack"].approved(bench.owner, ADA)}


async def _mcp_server(bench):
    made = await add_server(bench.owner, name="New", url=bench.stand_ins["mcp"].url)
    return {"mcp_server": made["id"]}


async def _disconnected_mcp_server(bench):
    made = await _mcp_server(bench)
    await act(bench.owner, "disconnect", {"id": made["mcp_server"]})
    return made


async def _oauth_server(bench):
    mcp = await bench.stack.enter_async_context(McpServer())
    Authority(mcp)
    made = await add_server(bench.owner, name="New", url=mcp.url, oauth={}, shared=True)
    return {"oauth_server": made["id"]}


async def _consented(bench):
    made = await _oauth_server(bench)
    return {"callback": await consent(bench.owner, {"id": made["oauth_server"]})}


BEFORE = {
    "addGitHubApp": _github,
    "finishIntegrationFlow": _approved_in_slack,
    "refreshMcpServer": _mcp_server,
    "reconnectMcpServer": _disconnected_mcp_server,
    "authorizeMcpServer": _oauth_server,
    "finishMcpAuthorization": _consented,
}
