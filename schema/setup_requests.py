"""The card on which an agent asks for keys and connections."""

from enum import StrEnum

import strawberry

from models import mcp as mcp_rows
from models.secrets import SecretScope
from models.waits import WaitState
from schema import secrets as _secrets  # noqa: F401 (it describes SecretScope)
from schema.common import Node
from schema.context import Info, acting
from schema.fields import described, optional
from schema.mcp import McpCatalogEntry, McpServer
from schema.waiting import Awaited, awaited_fields
from services.definition_lists import definitions_by_id
from services.mcp.servers import catalog_for
from services.setup_requests.answering import connectable_servers
from services.setup_requests.items import Item, card_of
from services.waits import Waiting


@strawberry.enum(description="CLOSED means that the person wrote on, or stopped. None expires.")
class SetupRequestState(StrEnum):
    OPEN = "OPEN"
    ANSWERED = "ANSWERED"
    CLOSED = "CLOSED"


@strawberry.enum(description="A key is typed on the card. A server is added by `addMcpServer`.")
class SetupItemKind(StrEnum):
    KEY = "KEY"
    MCP_SERVER = "MCP_SERVER"


@strawberry.type(description="A key to store, or an MCP server to connect.")
class SetupItem:
    item: strawberry.Private[Item]
    decider_id: strawberry.Private[str | None]
    item_id: str = described("Its name in `answerSetupRequest`, unique on its card.")
    kind: SetupItemKind = described("What is asked for.")
    name: str = described("The variable's key, or the server's name.")
    scope: SecretScope = described("Whose it will be. A server with WORKSPACE must be `shared`.")
    audience: str = described("Who will be able to use it. Show this beside the item.")
    definition_id: strawberry.ID | None = described("With DEFINITION, the agent or routine.")
    provided: bool | None = described("Whether it existed at the answer. Null without an answer.")

    @strawberry.field(description="The name of that agent or routine, if you can see it.")
    async def definition_name(self, info: Info) -> str | None:
        found = await info.context.one(definitions_by_id, self.item.definition_id)
        return found.name if found else None

    @strawberry.field(description="The server to add, if you could add it.")
    def catalog_entry(self, info: Info) -> McpCatalogEntry | None:
        entries = catalog_for(*acting(info)) if self.item.catalog_id else []
        found = (McpCatalogEntry.of(each) for each in entries if each.id == self.item.catalog_id)
        return next(found, None)

    @strawberry.field(
        description="For the decider: the server in this scope as it is now, if one has been "
        "added. It counts once it is READY. Read it again after an authorization in another tab."
    )
    async def mcp_server(self, info: Info) -> McpServer | None:
        if not self.item.catalog_id or self.decider_id != info.context.caller.member_id:
            return None

        async def fetch(keys: list[str]) -> dict[str, list[mcp_rows.McpServer]]:
            return dict.fromkeys(keys, await connectable_servers(*acting(info)))

        server = self.item.met_by(await info.context.load("connectable", fetch, "all") or ())
        return McpServer.of(server) if server else None


@strawberry.type(description="The card of one `request_setup` call. The session stays idle.")
class SetupRequest(Awaited, Node):
    state: SetupRequestState = described("The first answer stands.")
    reason: str = described("Why the agent asks, in its own words, of up to 500 characters.")
    items: list[SetupItem] = described("1 to 5. What existed already is left out.")

    @staticmethod
    def of(waiting: Waiting) -> "SetupRequest":
        wait, card = waiting.wait, card_of(waiting.wait.preview)
        reports = wait.response["items"] if wait.state == WaitState.ANSWERED else None
        items = [
            SetupItem(
                item=item,
                decider_id=wait.decider_id,
                item_id=item.id,
                kind=SetupItemKind.MCP_SERVER if item.catalog_id else SetupItemKind.KEY,
                name=item.name,
                scope=item.scope,
                audience=item.audience,
                definition_id=strawberry.ID(item.definition_id) if item.definition_id else None,
                provided=reports[index]["exists"] if reports else None,
            )
            for index, item in enumerate(card.items)
        ]
        state = SetupRequestState(wait.state)
        return SetupRequest(**awaited_fields(waiting), state=state, reason=card.reason, items=items)


@strawberry.input(description="The value of one of a card's keys.")
class SetupValueInput:
    item_id: str = described("The item.")
    value: str = described("1 to 16,384 bytes. It is stored as by `setVariable`, and nowhere else.")


@strawberry.input(description="An answer. Later ones change nothing, and store nothing.")
class AnswerSetupRequestInput:
    setup_request_id: strawberry.ID = described("The card to answer.")
    values: list[SetupValueInput] | None = optional("Leave out the keys that you skip.")


@strawberry.type(description="A card after an answer.")
class SetupRequestPayload:
    setup_request: SetupRequest = described("The card as it is now.")
