"""What a card can ask for, who may provide it, and whether it exists."""

from collections.abc import Sequence
from typing import Any

import msgspec

from infra.database import Queries
from models.mcp import McpServer, McpStatus
from models.secrets import SecretScope
from services.access import Caller
from services.mcp.access import needed_for, servers_on_shelf
from services.mcp.offering import grant_of
from services.permissions import Permission
from services.secrets.stock import VARIABLES_OF
from services.secrets.variables import existing_keys

_KEY_USERS = {
    SecretScope.DEFINITION: "Everyone who uses or edits that agent or routine. They can have it "
    "reveal the value.",
    SecretScope.WORKSPACE: "Everyone who uses an agent or routine that is granted the workspace's "
    "variables, and everyone with `secrets:read`. They can have it reveal the value.",
    SecretScope.PERSONAL: "Only you: in your general chats, and through the agents and routines "
    "that have your consent, whose editors could have them reveal the value.",
}
_SERVER_USERS = {
    SecretScope.WORKSPACE: "Everyone who can make agents here, and everyone who uses an agent or "
    "routine that is granted it. They all act with the account that is connected.",
    SecretScope.PERSONAL: "Only you: in your general chats, and in your private agents and "
    "routines that you grant it to.",
}
SCOPES = {
    "agent": SecretScope.DEFINITION,
    "workspace": SecretScope.WORKSPACE,
    "personal": SecretScope.PERSONAL,
}
_WORDS = {scope: word for word, scope in SCOPES.items()}


class Item(msgspec.Struct, frozen=True):
    """A key or an entry of the catalogue. It never holds a value."""

    id: str
    scope: SecretScope
    name: str  # the key, or the server's name
    catalog_id: str | None = None
    definition_id: str | None = None

    @property
    def audience(self) -> str:
        return (_SERVER_USERS if self.catalog_id else _KEY_USERS)[self.scope]

    def met_by(self, servers: Sequence[McpServer]) -> McpServer | None:
        """Of one person's and the workspace's. A working one comes before any other."""
        fitting = [
            each
            for each in servers
            if self.catalog_id and each.catalog_id == self.catalog_id
            if (each.owner_id is None) == (self.scope == SecretScope.WORKSPACE)
        ]
        return min(fitting, key=lambda each: each.status != McpStatus.READY, default=None)

    def report(self, *, exists: bool, **more: str) -> dict[str, Any]:
        """For the model, in the words of its call."""
        named = {"mcpServer": self.catalog_id} if self.catalog_id else {"key": self.name}
        whose = {"agentId": self.definition_id} if self.definition_id else {}
        return named | {"scope": _WORDS[self.scope]} | whose | {"exists": exists} | more


class Card(msgspec.Struct, frozen=True):
    """A wait's `preview`."""

    reason: str
    items: list[Item]
    existing: list[dict[str, Any]]  # the reports of what was left off it


def card_of(preview: Any) -> Card:
    return msgspec.convert(preview, Card)


async def looked_up(db: Queries, caller: Caller, item: Item) -> dict[str, Any]:
    """Its report. Refuses a caller who could not provide it."""
    owner_id = caller.person().id if item.scope == SecretScope.PERSONAL else None
    if item.catalog_id:
        caller.require(needed_for(owner_id))
        server = item.met_by(await servers_on_shelf(db, caller.workspace_id, owner_id))
        if server is None or server.status != McpStatus.READY:
            return item.report(exists=False)
        return item.report(exists=True, grant=grant_of(server.id))
    if owner_id:  # their agent may know the names, though only they can store one
        caller.require(Permission.PERSONAL_SECRETS)
        theirs = await db.all(VARIABLES_OF, workspace=caller.workspace_id, wanted=owner_id)
        keys = {row.name for row in theirs}
    else:
        keys = await existing_keys(db, caller, item.scope, item.definition_id)
    return item.report(exists=item.name in keys)
