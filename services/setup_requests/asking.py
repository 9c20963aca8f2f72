"""The tool `request_setup`, and the card that a call of it makes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from models.secrets import SecretScope
from models.waits import WaitKind
from services.context import Context
from services.errors import Code, Refusal, invalid
from services.mcp.catalog import Entry, HttpEntry
from services.mcp.servers import catalog_for
from services.permissions import Permission
from services.secrets.reach import reaches_own
from services.secrets.variables import check_key
from services.setup_requests.items import SCOPES, Card, Item, looked_up
from services.tools.descriptors import Tool, list_schema, object_schema, text_schema
from services.tools.grants import Scene

KIT = "setup_requests"
MAX_ITEMS = 5
SERVERS_NAMED = 20  # in the tool's schema. A refusal names them all.

_STORING = (
    Permission.CREATE_DEFINITIONS,
    Permission.EDIT_ANY_DEFINITION,
    Permission.PERSONAL_SECRETS,
    Permission.WRITE_SECRETS,
)
_CONNECTING = (Permission.ADD_CONNECTORS, Permission.MANAGE_CONNECTORS)


def request_setup(catalog: Sequence[Entry]) -> Tool:
    fields = {
        "key": text_schema(100) | {"description": "A variable's name, like API_TOKEN."},
        "scope": {"type": "string", "enum": [*SCOPES]},
        "agentId": text_schema(64) | {"description": "If not this agent."},
    }
    if catalog:
        ids = [each.id for each in catalog if isinstance(each, HttpEntry)][:SERVERS_NAMED]
        about = f"Instead of a key: a catalogue id. {', '.join(ids)}".strip()
        fields["mcpServer"] = text_schema(64) | {"description": about}
    items = list_schema(object_schema(["scope"], **fields), MAX_ITEMS, least=1)
    return Tool(
        "request_setup",
        f"Show the user a card to store secret keys{' or connect MCP servers' * bool(catalog)}. "
        "Never ask for a secret in chat. You learn only what then exists.",
        object_schema(["reason", "items"], reason=text_schema(500), items=items),
        waits_for=WaitKind.SETUP,
        kit=KIT,
        when=partial(_is_of_use, _STORING + _CONNECTING * bool(catalog)),
    )


def _is_of_use(any_of: Sequence[Permission], scene: Scene) -> bool:
    return scene.in_chat and scene.member is not None and any(map(scene.caller.may, any_of))


async def card_for(ctx: Context, scene: Scene, arguments: Any) -> Card:
    """It refuses the whole call if the person could not provide one of the items."""
    items, existing, seen = list[Item](), [], set[tuple[str | None, ...]]()
    for index, given in enumerate(arguments["items"]):
        try:
            item = _item(ctx, scene, str(index + 1), given)
            same = (item.scope, item.catalog_id, item.name, item.definition_id)
            if same in seen:
                raise invalid("items", "must not repeat one")
            seen.add(same)
            report = await looked_up(ctx.db, scene.caller, item)
        except Refusal as refusal:
            message = f"No card was shown, because of item {index + 1}: {refusal.message}"
            raise Refusal(refusal.code, message) from None
        if report["exists"]:
            existing.append(report)
        else:
            items.append(item)
    return Card(arguments["reason"], items, existing)


def _item(ctx: Context, scene: Scene, item_id: str, given: dict[str, Any]) -> Item:
    scope, key, catalog_id = SCOPES[given["scope"]], given.get("key"), given.get("mcpServer")
    if bool(key) == bool(catalog_id):
        raise invalid("key", "or `mcpServer` must be given, and not both")
    if given.get("agentId") and scope != SecretScope.DEFINITION:
        raise invalid("agentId", "goes only with the scope `agent`")
    if not key:
        entry = _entry(ctx, scene, catalog_id, scope)
        return Item(item_id, scope, entry.name, catalog_id=entry.id)
    check_key(key)
    if scope == SecretScope.PERSONAL and not reaches_own(scene):
        raise invalid("scope", "cannot be `personal`: the user's own keys do not reach this chat")
    if scope != SecretScope.DEFINITION:
        return Item(item_id, scope, key)
    if not (definition_id := given.get("agentId") or scene.session.definition_id):
        raise invalid("agentId", "must be given, since this chat has no agent")
    return Item(item_id, scope, key, definition_id=definition_id)


def _entry(ctx: Context, scene: Scene, catalog_id: Any, scope: SecretScope) -> Entry:
    entries = catalog_for(ctx, scene.caller)
    if (entry := next((each for each in entries if each.id == catalog_id), None)) is None:
        known = ", ".join(f"{each.id} ({each.name})" for each in entries) or "none"
        raise Refusal(Code.NOT_FOUND, f"The servers that this user can connect are: {known}.")
    if scope != SecretScope.WORKSPACE and not isinstance(entry, HttpEntry):
        raise invalid("scope", "must be `workspace` for this server")
    if scope == SecretScope.DEFINITION:
        raise invalid("scope", "must be `workspace` or `personal` for a server")
    return entry
