"""Turns what a server lists into tools that every provider takes."""

import hashlib
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count
from typing import Any

import msgspec

from infra.text import check_json, storable, storable_json
from models.mcp import ListedTool, McpServer
from models.tools import ToolRisk
from services.errors import Refusal
from services.mcp.port import Listing
from services.permissions import Permission
from services.tools.descriptors import Grantable, Group, Tool
from services.tools.schemas import check_schema

MAX_TOOLS = 200
MAX_LISTING_BYTES = 1_000_000
MAX_DESCRIPTION_CHARACTERS = 4000
MAX_NAME_CHARACTERS = 64  # what providers take
MAX_OWN_NAME_CHARACTERS = 128
_NO_ROOM = f"A server can offer {MAX_TOOLS} tools, of {MAX_LISTING_BYTES:,} bytes in all."


@dataclass(frozen=True, slots=True)
class Binding:
    revision: int
    name: str  # the server's own


def new_prefix(name: str, personal: bool, taken: Collection[str]) -> str:
    """No prefix begins another, since only its end has two underscores."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    word = "-".join(re.findall("[a-z0-9]+", plain))[:16].rstrip("-") or "server"
    start = "mcp_my_" if personal else "mcp_"
    prefixes = (f"{start}{word}{number if number > 1 else ''}__" for number in count(1))
    return next(each for each in prefixes if each not in taken)


def offered_name(prefix: str, name: str) -> str:
    """It depends on no other tool, so it stays the same as the server's list changes."""
    whole = prefix + re.sub("[^A-Za-z0-9_-]", "_", name)
    if whole == prefix + name and len(whole) <= MAX_NAME_CHARACTERS:
        return whole
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{whole[: MAX_NAME_CHARACTERS - len(digest) - 1]}_{digest}"


def stated_risk(annotations: dict[str, Any]) -> ToolRisk:
    if annotations.get("readOnlyHint") is True:
        return ToolRisk.READ
    return ToolRisk.WRITE if annotations.get("destructiveHint") is False else ToolRisk.DESTRUCTIVE


async def read_listing(prefix: str, declared: list[Any]) -> Listing:
    """`declared` is the server's JSON, which may be anything."""
    tools, left_out, room = dict[str, ListedTool](), list[tuple[str, str]](), MAX_LISTING_BYTES
    for each in declared:
        fields = each if isinstance(each, dict) else {}
        try:
            if len(tools) >= MAX_TOOLS or room <= 0:
                raise ValueError(_NO_ROOM)
            tool = await _checked(fields)
            if (offered := offered_name(prefix, tool.name)) in tools:
                raise ValueError("Another of the server's tools has this name.")
            room -= len(msgspec.json.encode(tool.input_schema)) + len(tool.description.encode())
            if room < 0:
                raise ValueError(_NO_ROOM)
            tools[offered] = tool
        except (Refusal, ValueError) as error:
            name = fields.get("name")
            shown = name[:MAX_OWN_NAME_CHARACTERS] if isinstance(name, str) else ""
            left_out.append((storable(shown), storable(str(error)[:500])))
    return Listing([tools[name] for name in sorted(tools)], left_out)


async def _checked(fields: dict[str, Any]) -> ListedTool:
    name, description, hints = map(fields.get, ("name", "description", "annotations"))
    if not (
        isinstance(name, str) and 0 < len(name) <= MAX_OWN_NAME_CHARACTERS and name.isprintable()
    ):
        raise ValueError(f"`name` must have 1 to {MAX_OWN_NAME_CHARACTERS} printable characters.")
    schema = await check_schema("inputSchema", fields.get("inputSchema"))
    check_json(schema)
    hints = hints if isinstance(hints, dict) else {}
    text = description[:MAX_DESCRIPTION_CHARACTERS] if isinstance(description, str) else ""
    return ListedTool(
        name=name,
        description=storable(text).strip() or name,
        input_schema={"properties": {}} | storable_json(schema),
        risk=stated_risk(hints),
        open_world=hints.get("openWorldHint") is not False,
    )


def grant_of(server_id: str) -> str:
    return f"{Group.MCP}:{server_id}"


def grantable(server: McpServer) -> Grantable:
    tools = [
        Tool(
            offered_name(server.prefix, each.name),
            each.description,
            each.input_schema,
            server.risks.get(each.name, each.risk),
            Group.MCP,
            server.timeout_seconds,
            resource_id=server.id,
            kit=Group.MCP,
            binding=Binding(server.revision, each.name),
            reaches_out=each.open_world or server.owner_id is not None,
        )
        for each in server.tools
    ]
    return Grantable(
        grant_of(server.id),
        server.description or "The tools of an MCP server.",
        tools,
        title=server.name,
        owner_id=server.owner_id,
        problem=server.problem,
        left_out=server.left_out,
        needs=Permission.ADD_CONNECTORS if server.owner_id else None,
        powerful=True,
    )
