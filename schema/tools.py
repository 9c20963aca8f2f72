"""Tool calls, the catalogue, host tools, the plan and artifacts."""

from datetime import datetime
from functools import partial
from typing import Any

import strawberry
from strawberry.scalars import JSON

from models import tools as rows
from schema.common import Node
from schema.context import Info, acting
from schema.fields import NotPlain, described, given, mostly_plain, optional
from services.context import Context
from services.tools import catalog
from services.tools.artifacts import Revision
from services.tools.built_in import SPAWN_AGENT
from services.tools.hiding import hiding_from
from services.tools.host import signing_secret
from services.turns.children import child_id_of

strawberry.enum(
    rows.ToolRisk,
    description="A READ runs unasked and may be repeated after a crash. A WRITE follows the "
    "session's `approvalMode`. A DESTRUCTIVE call always asks.",
)
strawberry.enum(rows.ApprovalMode, description="Whether writes ask first (ASK) or just run (AUTO).")
strawberry.enum(
    rows.ToolCallState,
    description="PENDING waits for a person or their browser. UNKNOWN is a write that was started "
    "and gave no result: it may have taken effect, and is never repeated.",
)
strawberry.enum(rows.PlanStatus, description="How far an item of the plan has got.")


@strawberry.type(description="One use of a tool by the agent.")
class ToolCall(Node):
    row: strawberry.Private[rows.ToolCall]
    run_by_id: strawberry.Private[str | None]  # the person whose browser needs its arguments
    seq: int = described("The event that last changed it. Of two copies, keep the higher.")
    message_id: strawberry.ID = described("The message that it is a part of.")
    name: str = described("The tool's name, as the model wrote it.")
    state: rows.ToolCallState = described("How far it has got.")
    child_session_id: strawberry.ID | None = described("The sub-agent that this call spawns.")
    started_at: datetime | None = described("When it began to run.")
    ended_at: datetime | None = described("When it got its result.")

    @mostly_plain(
        "Whether `hideToolDetails` keeps its arguments and result back.",
        lambda call, ctx: call.in_the_open(ctx, False),
    )
    async def details_hidden(self, info: Info) -> bool:
        return await self.is_hidden(info)

    @mostly_plain(
        "What it runs with. Null if hidden, or if it was invalid JSON.",
        lambda call, ctx: call.in_the_open(ctx, call.row.arguments),
    )
    async def arguments(self, info: Info) -> JSON | None:
        return None if await self.is_hidden(info) else JSON(self.row.arguments)

    @mostly_plain(
        "The tool's answer, or why there is none. Null if hidden.",
        lambda call, ctx: call.in_the_open(ctx, call.row.result),
    )
    async def result(self, info: Info) -> JSON | None:
        return None if await self.is_hidden(info) else JSON(self.row.result)

    def in_the_open(self, ctx: Context, value: object) -> object:
        if self.row.definition_id in ctx.hiding:
            raise NotPlain
        return value

    async def is_hidden(self, info: Info) -> bool:
        is_theirs = self.run_by_id is not None and self.run_by_id == info.context.caller.member_id
        if self.row.definition_id is None or is_theirs:
            return False
        fetch = partial(hiding_from, *acting(info))
        return bool(await info.context.load("hiding", fetch, self.row.definition_id))

    @staticmethod
    def of(row: rows.ToolCall, run_by_id: str | None = None) -> "ToolCall":
        child_id = row.name == SPAWN_AGENT.name and row.started_at and child_id_of(row)
        return ToolCall(
            row=row,
            run_by_id=run_by_id,
            id=strawberry.ID(row.id),
            seq=row.seq,
            message_id=strawberry.ID(row.message_id),
            name=row.name,
            state=row.state,
            child_session_id=strawberry.ID(child_id) if child_id else None,
            started_at=row.started_at,
            ended_at=row.ended_at,
        )


@strawberry.type(description="One item of the agent's to-do list.")
class PlanItem:
    text: str = described("What is to be done.")
    status: rows.PlanStatus = described("How far it has got.")

    @staticmethod
    def of(plan: list[rows.PlanItem]) -> list["PlanItem"]:
        return [PlanItem(text=item.text, status=item.status) for item in plan]


@strawberry.type(
    description="One revision of a document that the agent published. It never changes."
)
class Artifact(Node):
    name: str = described("The same for every revision of one document in a session.")
    revision: int = described("Counts from 1.")
    title: str = described("The title to show.")
    content: str = described("Markdown, written by a model.")
    created_at: datetime = described("When it was published.")

    @staticmethod
    def of(found: Revision) -> "Artifact":
        return Artifact(
            id=strawberry.ID(found.id),
            name=found.row.name,
            revision=found.number,
            title=found.row.title,
            content=found.row.content,
            created_at=found.row.created_at,
        )


@strawberry.type(description="A tool in the catalogue.")
class CatalogTool:
    name: str = described("The name that the model sees.")
    description: str = described("What the model is told that it does.")
    risk: rows.ToolRisk = described("What a call can do.")
    held: bool = described("Whether the agent is offered it.")
    asks: bool = described("Whether a call needs approval in a session whose mode is ASK.")


@strawberry.type(description="A tool that no model is offered.")
class LeftOutTool:
    name: str = described("Its name at its source.")
    reason: str = described("What is wrong with it.")


@strawberry.type(description="A group of tools, as `toolGroups` names it.")
class ToolGroup:
    name: str = described("The name to grant.")
    description: str = described("What its tools are.")
    title: str | None = described("The name of a connector or a login.")
    is_personal: bool = described("If true, only a private definition of the caller's can have it.")
    problem: str | None = described("Why it offers no tools now. It can still be granted.")
    left_out: list[LeftOutTool] = described("Its tools that a provider would refuse.")
    held: bool = described("Whether the agent has it.")
    grantable: bool = described("Whether the caller can grant it.")
    why_not_grantable: str | None = described("The reason, in words, unless it is `grantable`.")
    tools: list[CatalogTool] = described("Its tools.")

    @staticmethod
    def of(group: catalog.GroupEntry) -> "ToolGroup":
        tools = [
            CatalogTool(
                name=entry.tool.name,
                description=entry.tool.description,
                risk=entry.tool.risk,
                held=entry.held,
                asks=entry.asks,
            )
            for entry in group.tools
        ]
        return ToolGroup(
            name=group.group.name,
            description=group.group.description,
            title=group.group.title,
            is_personal=group.group.owner_id is not None,
            problem=group.group.problem,
            left_out=[LeftOutTool(name=name, reason=why) for name, why in group.group.left_out],
            held=group.held,
            grantable=group.grantable,
            why_not_grantable=group.why_not_grantable,
            tools=tools,
        )


@strawberry.type(description="A tool of the host application. Seeing one needs `agents:manage`.")
class HostTool(Node):
    row: strawberry.Private[rows.HostTool]
    name: str = described("The name that the model sees.")
    description: str = described("What the model is told that it does.")
    input_schema: JSON = described("The JSON Schema of its arguments.")
    risk: rows.ToolRisk = described("What a call can do.")
    url: str = described("Where calls are posted.")
    timeout_seconds: int = described("How long a call may take.")

    @strawberry.field(description="The Standard Webhooks secret that its calls are signed with.")
    def signing_secret(self, info: Info) -> str:
        return signing_secret(info.context.services.keyring, self.row)

    @staticmethod
    def of(row: rows.HostTool) -> "HostTool":
        return HostTool(
            row=row,
            id=strawberry.ID(row.id),
            name=row.name,
            description=row.description,
            input_schema=JSON(row.input_schema),
            risk=row.risk,
            url=row.url,
            timeout_seconds=row.timeout_seconds,
        )


@strawberry.input
class _HostToolInput:
    timeout_seconds: int | None = optional("1 to 600. A new tool has 30.")

    def values(self) -> dict[str, Any]:
        fields = given(self, without=("host_tool_id", "rotate_secret"))
        return {name: value for name, value in fields.items() if value is not None}


@strawberry.input(description="A new host tool. A call is a POST of `{callId, tool, arguments}`.")
class CreateHostToolInput(_HostToolInput):
    name: str = described("1 to 64 letters, digits, `_` or `-`, unique in the workspace.")
    description: str = described("For the model, in up to 4,000 characters.")
    input_schema: JSON = described("A JSON Schema of type `object`, up to 32 KB.")
    risk: rows.ToolRisk = described("What a call can do.")
    url: str = described(
        "An http or https address of up to 2,000 characters. "
        "A private one needs ANTIPHON_OUTBOUND_ALLOW."
    )


@strawberry.input(description="Changes to a host tool. An omitted or null field stays.")
class UpdateHostToolInput(_HostToolInput):
    host_tool_id: strawberry.ID = described("The tool to change.")
    description: str | None = optional("For the model, in up to 4,000 characters.")
    input_schema: JSON | None = optional("A JSON Schema of type `object`, up to 32 KB.")
    risk: rows.ToolRisk | None = optional("What a call can do.")
    url: str | None = optional("An http or https address of up to 2,000 characters.")
    rotate_secret: bool | None = described("Replace its signing secret at once.", default=False)


@strawberry.input(description="Names a host tool.")
class HostToolIdInput:
    host_tool_id: strawberry.ID = described("The tool to act on.")


@strawberry.type(description="A host tool after a change.")
class HostToolPayload:
    host_tool: HostTool = described("The tool as it is now.")


@strawberry.input(description="A tool that runs in the client. A call parks the session.")
class BrowserToolInput:
    name: str = described("1 to 64 letters, digits, `_` or `-`.")
    description: str = described("For the model, in up to 4,000 characters.")
    input_schema: JSON = described("A JSON Schema of type `object`, up to 32 KB.")
