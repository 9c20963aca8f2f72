"""MCP servers, their tools, and the operator's catalogue."""

from datetime import datetime
from typing import Any

import strawberry

from models import mcp as rows
from models.tools import ToolRisk
from schema import tools as _tools  # noqa: F401 (it describes ToolRisk)
from schema.common import Node
from schema.context import Info, acting
from schema.fields import described, given, optional
from services.mcp import catalog
from services.mcp.access import manages
from services.mcp.authorizing import redirect_uri
from services.mcp.credentials import access_of
from services.mcp.offering import grant_of, offered_name

strawberry.enum(rows.McpCredential, description="How an MCP server knows who is calling.")
strawberry.enum(
    rows.McpStatus,
    name="McpServerStatus",
    description="Only a READY server offers tools. A BROKEN one is tried again by itself.",
)

_HEADERS = "Up to 10, sent with every request. Their values are never returned."
_TIMEOUT = "How long a call may take: 1 to 600."
_URL = (
    "Its streamable HTTP address, of up to 2,000 characters. "
    "A private one needs ANTIPHON_OUTBOUND_ALLOW."
)


@strawberry.type(description="A tool that an MCP server offers.")
class McpTool:
    name: str = described("The server's own name for it.")
    offered_as: str = described("The name that the model sees, and that `askTools` takes.")
    description: str = described("The server's description, up to 4,000 characters.")
    risk: ToolRisk = described("The risk that holds: the one set for it, or else `statedRisk`.")
    stated_risk: ToolRisk = described("By the server's annotations. With none, DESTRUCTIVE.")


@strawberry.type(description="A tool of an MCP server that cannot be offered.")
class McpToolLeftOut:
    name: str = described("The server's own name for it.")
    reason: str = described("What is wrong with it.")


@strawberry.type(description="How an MCP server is reached, without its secrets' values.")
class McpConnection:
    url: str | None = described("Its address. Null for a command.")
    header_names: list[str] = described("The headers that are sent to it.")
    oauth_issuer: str | None = described("The authorization server that was named, if any.")
    oauth_client_id: str | None = described("The client id that was given, if any.")
    oauth_scopes: list[str] | None = described("The scopes that were named, if any.")
    oauth_redirect_uri: str | None = described("What to register with `oauthIssuer`, if it is set.")


@strawberry.type(description="A source of tools: the workspace's, or one member's own.")
class McpServer(Node):
    row: strawberry.Private[rows.McpServer]
    name: str = described("What people and the model call it.")
    description: str = described("What it is for.")
    grant: str = described("What `toolGroups` must list for an agent to have its tools.")
    shared: bool = described("Whether it is the workspace's. Otherwise only its owner sees it.")
    catalog_id: str | None = described("The entry of `mcpCatalog` that it was made from.")
    stdio: bool = described("Whether it is a command from the operator's file.")
    credential: rows.McpCredential = described("The kind of credential that it has.")
    status: rows.McpStatus = described("Whether it works.")
    problem: str | None = described("Why it offers no tools, unless it is READY.")
    timeout_seconds: int = described("How long a call may take.")
    listed_at: datetime | None = described("When it last listed its tools.")
    created_at: datetime = described("When it was added.")

    @strawberry.field(description="The tools that it last listed, up to 200.")
    def tools(self) -> list[McpTool]:
        return [
            McpTool(
                name=each.name,
                offered_as=offered_name(self.row.prefix, each.name),
                description=each.description,
                risk=self.row.risks.get(each.name, each.risk),
                stated_risk=each.risk,
            )
            for each in self.row.tools
        ]

    @strawberry.field(description="Those that it listed and that cannot be offered, up to 1,000.")
    def left_out(self) -> list[McpToolLeftOut]:
        return [McpToolLeftOut(name=name, reason=reason) for name, reason in self.row.left_out]

    @strawberry.field(description="Whether the caller may change it.")
    def can_manage(self, info: Info) -> bool:
        return manages(info.context.caller, self.row)

    @strawberry.field(description="Null unless `canManage`, since an address may hold a secret.")
    async def connection(self, info: Info) -> McpConnection | None:
        ctx, caller = acting(info)
        if not manages(caller, self.row):
            return None
        access = await access_of(ctx, self.row)
        issuer = access.oauth.issuer if access.oauth else None
        return McpConnection(
            url=access.url or None,
            header_names=[*access.headers],
            oauth_issuer=issuer,
            oauth_client_id=access.oauth.client_id if access.oauth else None,
            oauth_scopes=access.oauth.scopes if access.oauth else None,
            oauth_redirect_uri=issuer and redirect_uri(ctx, issuer),
        )

    @staticmethod
    def of(row: rows.McpServer) -> "McpServer":
        return McpServer(
            row=row,
            id=strawberry.ID(row.id),
            name=row.name,
            description=row.description,
            grant=grant_of(row.id),
            shared=row.owner_id is None,
            catalog_id=row.catalog_id,
            stdio=row.stdio,
            credential=row.credential,
            status=row.status,
            problem=row.problem,
            timeout_seconds=row.timeout_seconds,
            listed_at=row.listed_at,
            created_at=row.created_at,
        )


@strawberry.type(description="An MCP server that the operator has described, ready to be added.")
class McpCatalogEntry:
    catalog_id: str = described("What `addMcpServer` takes.")
    name: str = described("Its name.")
    description: str = described("What it is for.")
    stdio: bool = described("Whether it is a command, which only a workspace can have.")
    credential: rows.McpCredential = described("The kind of credential that it needs.")
    header_names: list[str] = described("The headers that must be given for it.")

    @staticmethod
    def of(entry: catalog.Entry) -> "McpCatalogEntry":
        return McpCatalogEntry(
            catalog_id=entry.id,
            name=entry.name,
            description=entry.description,
            stdio=isinstance(entry, catalog.StdioEntry),
            credential=catalog.credential_of(entry),
            header_names=catalog.headers_of(entry),
        )


@strawberry.input(description="A header for an MCP server.")
class McpHeaderInput:
    name: str = described(
        "Such as `Authorization`. Not one that HTTP or MCP sets. Up to 100 characters."
    )
    value: str = described("One line of 1 to 4,000 ASCII characters.")


@strawberry.input(name="McpOAuthInput", description="Has a server use OAuth. `{}` suits most.")
class McpOAuthInput:
    issuer: str | None = optional("The only authorization server to use. `clientId` needs it.")
    client_id: str | None = optional(
        "Of a client that you registered there. Up to 2,000 characters."
    )
    client_secret: str | None = optional(
        "That client's secret. It is never returned. Up to 2,000 characters."
    )
    scopes: list[str] | None = optional(
        "Up to 50, in place of those that the server suggests. Each can have 200 characters."
    )


@strawberry.input(description="Sets one tool's risk.")
class McpToolRiskInput:
    tool: str = described("The server's own name for it.")
    risk: ToolRisk | None = described("Null goes back to its `statedRisk`.", default=None)


@strawberry.input(description="A new MCP server. A workspace can have 25, and so can each member.")
class AddMcpServerInput:
    catalog_id: str | None = optional("An entry of `mcpCatalog`, in place of `name` and `url`.")
    name: str | None = optional("1 to 100 characters. Its tools are named after it.")
    description: str | None = optional("Up to 500 characters, which the model reads.")
    url: str | None = optional(_URL)
    shared: bool | None = optional("True makes it the workspace's. Otherwise it is your own.")
    headers: list[McpHeaderInput] | None = optional(_HEADERS)
    oauth: McpOAuthInput | None = optional("Call `authorizeMcpServer` afterwards.")
    timeout_seconds: int | None = optional(f"{_TIMEOUT} The default is 30.")


@strawberry.input(description="Changes to an MCP server. An omitted field stays.")
class UpdateMcpServerInput:
    server_id: strawberry.ID = described("The server to change.")
    name: str | None = optional("1 to 100 characters. Its tools keep their names.")
    description: str | None = optional("Up to 500 characters.")
    url: str | None = optional(f"{_URL} On another host, `headers` must be sent again.")
    headers: list[McpHeaderInput] | None = optional(f"All of them anew. {_HEADERS}")
    oauth: McpOAuthInput | None = optional("All of it anew; null ends it. A change drops tokens.")
    timeout_seconds: int | None = optional(_TIMEOUT)
    risks: list[McpToolRiskInput] | None = optional("Tools that are not named keep theirs.")


@strawberry.input(description="Names an MCP server.")
class McpServerIdInput:
    server_id: strawberry.ID = described("The server to act on.")


@strawberry.input(description="What the authorization server sent the browser back with.")
class FinishMcpAuthorizationInput:
    callback: str = described(
        "The decoded `mcp_callback`, from the fragment of the address. At most 16,000 characters."
    )


@strawberry.type(description="An MCP server after a change.")
class McpServerPayload:
    server: McpServer = described("The server as it is now.")


@strawberry.type(description="An OAuth flow that has begun.")
class AuthorizeMcpServerPayload:
    authorization_url: str = described("To open in a browser, within 30 minutes.")


def fields_of(input: AddMcpServerInput | UpdateMcpServerInput) -> dict[str, Any]:
    """As the use cases take them."""
    fields = given(input, without=("server_id",))
    if input.headers:
        fields["headers"] = [(each.name, each.value) for each in input.headers]
    if input.oauth:
        fields["oauth"] = given(input.oauth)
    if fields.get("risks"):
        fields["risks"] = [(each.tool, each.risk) for each in fields["risks"]]
    return fields
