"""What a tool and a grant are, and the pieces of an input schema."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from models.tools import HostTool, ToolRisk
from models.waits import WaitKind
from services.permissions import Permission

if TYPE_CHECKING:
    from services.tools.grants import Scene

DEFAULT_TIMEOUT_SECONDS = 30


class Group(StrEnum):
    """What a grant begins with."""

    CORE = "core"
    ACTIVITY = "activity"
    BULK = "bulk"
    HOST = "host"
    IMAGE = "image"
    MEMORY = "memory"
    NOTIFICATIONS = "notifications"
    ORCHESTRATION = "orchestration"
    SANDBOX = "sandbox"
    VARIABLES = "variables"
    WEB = "web"
    BROWSER = "browser"
    # These are granted one by one, as `kind:id`.
    LOGIN = "login"
    MCP = "mcp"
    ROUTINE = "routine"


ROUTINE_GRANT = "routine:"
ROUTINE_TOOL_PREFIX = "run_rtn_"


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    input_schema: dict[str, Any]
    risk: ToolRisk = ToolRisk.READ  # a read may be repeated; core tools' effects are in our commit
    group: str = Group.CORE
    timeout_seconds: int = DEFAULT_TIMEOUT_SECONDS
    waits_for: WaitKind | None = None  # a person, their browser or a sub-agent gives the result
    client_id: str | None = None
    host: HostTool | None = None
    resource_id: str | None = None  # of what is granted one by one
    idempotent: bool = False  # a write that may be repeated under the same call id
    kit: str | None = None  # the name of the toolkit that runs it
    binding: Any = None  # whatever else that toolkit needs to know of it
    when: Callable[["Scene"], bool] | None = None  # it is offered only if this holds
    for_children: bool = True
    for_audiences: bool = False  # a write that a run for an audience may still make
    reaches_out: bool = False  # a read that can carry words out, or shows a person's own account
    fetches_files: bool = False  # which the model can read only with `read_attachment`

    @property
    def grant(self) -> str:
        """What `toolGroups` must list."""
        return f"{self.group}:{self.resource_id}" if self.resource_id else self.group


@dataclass(frozen=True, eq=False)
class Grantable:
    """A built-in group, or one resource. Every definition holds those named `core`."""

    name: str
    description: str
    tools: Sequence[Tool] = ()
    title: str | None = None  # a resource's own name
    owner_id: str | None = None  # of a personal resource
    problem: str | None = None  # why it offers no tools now; people and the model read this
    left_out: Sequence[tuple[str, str]] = ()  # tools that cannot be offered, each with the reason
    needs: Permission | None = None  # of whoever grants it, or loads it in a general chat
    beside: str | None = None  # another grant, without which it is of no use
    needs_person: bool = False  # it works with the account of the person who is acted for
    powerful: bool = False  # granting it to what runs unattended needs `agents:manage`
    routine_only: bool = False
    by_default: bool = False  # a new agent gets it, unless it has a problem


def object_schema(required: list[str], /, **properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required}


def closed_schema(required: list[str], /, **properties: Any) -> dict[str, Any]:
    """A misspelt field would otherwise be dropped without a word."""
    return object_schema(required, **properties) | {"additionalProperties": False}


def text_schema(most: int) -> dict[str, Any]:
    return {"type": "string", "minLength": 1, "maxLength": most}


def list_schema(item: dict[str, Any], most: int, least: int = 0) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def host_descriptor(row: HostTool) -> Tool:
    return Tool(
        row.name,
        row.description,
        row.input_schema,
        row.risk,
        Group.HOST,
        row.timeout_seconds,
        host=row,
    )
