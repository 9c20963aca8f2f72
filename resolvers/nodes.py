"""Looks anything up by its id."""

from collections.abc import Callable
from typing import Any

import strawberry

from resolvers import (
    activity,
    audit,
    deliveries,
    documents,
    drafts,
    files,
    inbox,
    integrations,
    issuers,
    mcp,
    members,
    memory,
    recaps,
    records,
    secrets,
    setup_requests,
    skills,
    usage,
)
from schema.agents import Agent
from schema.common import Node
from schema.context import Fetch, Info
from schema.fields import Id
from schema.members import Member
from schema.messages import Message, Turn
from schema.people import ApiKey, Workspace
from schema.routines import Routine
from schema.runs import Run
from schema.sessions import Session
from schema.tools import Artifact, HostTool, ToolCall
from schema.triggers import Trigger
from schema.waits import present_wait
from services import agents, keys, messages, people, routines, session_lists, triggers, waits
from services.runs.reading import runs_by_id
from services.tools import artifacts, host

_BY_PREFIX: dict[str, tuple[Fetch[Any], Callable[[Any], Node]]] = {
    "agt": (agents.agents_by_id, Agent.of),
    "apr": (waits.waits_by_id, present_wait),
    "art": (artifacts.artifacts_by_id, Artifact.of),
    "brw": (waits.waits_by_id, present_wait),
    "call": (waits.calls_by_id, ToolCall.of),
    "htl": (host.host_tools_by_id, HostTool.of),
    "key": (keys.keys_by_id, ApiKey.of),
    "mem": (people.members_by_id, Member.of),
    "msg": (messages.messages_by_id, Message.of),
    "qst": (waits.waits_by_id, present_wait),
    "rtn": (routines.routines_by_id, Routine.of),
    "run": (runs_by_id, Run.of),
    "trg": (triggers.triggers_by_id, Trigger.of),
    "ses": (session_lists.sessions_by_id, Session.of),
    "trn": (messages.turns_by_id, Turn.of),
    "wsp": (people.workspaces_by_id, Workspace.of),
    **activity.NODES,
    **deliveries.NODES,
    **files.NODES,
    **inbox.NODES,
    **audit.NODES,
    **issuers.NODES,
    **members.NODES,
    **recaps.NODES,
    **usage.NODES,
    **records.NODES,
    **documents.NODES,
    **skills.NODES,
    **memory.NODES,
    **drafts.NODES,
    **setup_requests.NODES,
    **secrets.NODES,
    **mcp.NODES,
    **integrations.NODES,
}


@strawberry.type
class NodeQueries:
    @strawberry.field(description="Anything with an id, or null if the caller cannot see it.")
    async def node(self, info: Info, id: Id) -> Node | None:
        if (kind := _BY_PREFIX.get(id.partition("_")[0])) is None:
            return None
        fetch, present = kind
        row = await info.context.one(fetch, id)
        return present(row) if row else None
