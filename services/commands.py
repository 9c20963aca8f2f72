"""The slash commands, and when each applies. A new one is one more entry in `COMMANDS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select

from infra.database import Statement
from models.agents import AgentStatus, definitions
from models.sessions import ParticipantRole, Session, SessionKind, SessionMode, WorkMode
from models.turns import Turn, TurnOutcome
from services.access import ANY_ID, Caller, usable_by
from services.architect.mode import may_architect
from services.context import Context
from services.permissions import Permission
from services.turns.people import owns

_ANSWERING = Statement(
    select(definitions.c.id).where(
        definitions.c.id == ANY_ID, definitions.c.status == AgentStatus.ACTIVE, usable_by()
    ),
    lambda record: (str(record["id"]), True),
)


@dataclass(frozen=True, slots=True)
class Circumstances:
    caller: Caller
    session: Session
    role: ParticipantRole | None  # None for someone who can open it and takes no part
    last_turn: Turn | None
    agent_answers: bool
    awaits_approval: bool

    @property
    def owns(self) -> bool:
        return owns(self.session, self.caller)

    @property
    def edits(self) -> bool:
        return self.owns and not (self.session.archived_at or self.session.parent_id)

    @property
    def edits_chat(self) -> bool:
        return self.edits and self.session.kind == SessionKind.CHAT

    @property
    def is_asker(self) -> bool:
        return self.owns or self.role == ParticipantRole.ASK

    @property
    def starts_turns(self) -> bool:
        return (
            self.is_asker
            and self.agent_answers
            and not (self.session.archived_at or self.session.parent_id)
        )

    @property
    def branches(self) -> bool:
        return self.owns and self.agent_answers and self.session.kind != SessionKind.CHILD

    @property
    def had_last_turn(self) -> bool:
        return self.last_turn is not None and self.last_turn.acts_for_id == self.caller.member_id

    @property
    def is_under_way(self) -> bool:
        return bool(self.session.current_turn_id or self.session.parked_on or self.session.run_id)


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    description: str
    operation: str
    applies: Callable[[Circumstances], bool]
    argument: str | None = None  # the input field that takes what follows the name
    hint: str | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    target: Callable[[Session], Mapping[str, Any]] = lambda session: {"sessionId": session.id}

    def input(self, session: Session) -> dict[str, Any]:
        return {**self.target(session), **self.fixed}


COMMANDS = (
    Command(
        "ask",
        "Ask the agent",
        "sendMessage",
        lambda now: now.starts_turns and now.session.mode == SessionMode.DISCUSSION,
        argument="text",
        hint="<message>",
        fixed={"ask": True},
    ),
    Command(
        "recap",
        "Catch up on what was decided, changed and is open",
        "recap",
        lambda now: now.role is not None and now.session.next_position > 0,
        argument="scope",
        hint="[SINCE_READ | EVERYTHING]",
    ),
    Command(
        "stop",
        "Stop the agent",
        "stopSession",
        lambda now: now.is_under_way and now.is_asker and (now.owns or now.had_last_turn),
    ),
    Command(
        "retry",
        "Try the failed turn again",
        "retryTurn",
        lambda now: (
            now.starts_turns
            and now.had_last_turn
            and now.session.last_outcome == TurnOutcome.FAILED
        ),
        target=lambda session: {"turnId": session.last_turn_id},
    ),
    Command(
        "aside",
        "Ask about the conversation without adding to it",
        "aside",
        lambda now: now.branches,
        argument="question",
        hint="<question>",
    ),
    Command(
        "fork",
        "Continue in a copy of the session",
        "forkSession",
        lambda now: now.branches and now.session.kind == SessionKind.CHAT,
    ),
    Command(
        "compact",
        "Summarise the conversation so far for the model",
        "compactSession",
        lambda now: now.branches and now.edits and now.session.next_position > 0,
    ),
    Command(
        "invite",
        "Invite someone to post here",
        "addParticipant",
        lambda now: now.edits_chat,
        argument="memberId",
        hint="<member>",
        fixed={"role": ParticipantRole.POST.value},
    ),
    Command(
        "remove",
        "Remove a participant",
        "removeParticipant",
        lambda now: now.owns and now.session.invited_count > 0,
        argument="memberId",
        hint="<member>",
    ),
    Command(
        "mode",
        "Choose whether every message wakes the agent",
        "updateSession",
        lambda now: now.edits_chat,
        argument="mode",
        hint="<ASSISTANT | DISCUSSION>",
    ),
    Command(
        "architect",
        "Build agents, routines and object types",
        "updateSession",
        lambda now: (
            now.edits_chat
            and now.session.work_mode == WorkMode.EXECUTE
            and may_architect(now.caller)
        ),
        fixed={"workMode": WorkMode.ARCHITECT.value},
    ),
    Command(
        "execute",
        "Leave architect mode",
        "updateSession",
        lambda now: now.edits_chat and now.session.work_mode == WorkMode.ARCHITECT,
        fixed={"workMode": WorkMode.EXECUTE.value},
    ),
    Command(
        "rename",
        "Rename the session",
        "updateSession",
        lambda now: now.edits,
        argument="title",
        hint="<title>",
    ),
    Command(
        "agent",
        "Switch to another agent",
        "updateSession",
        lambda now: now.edits_chat and not (now.session.current_turn_id or now.awaits_approval),
        argument="agentId",
        hint="<agent>",
    ),
    Command(
        "model",
        "Choose the session's model",
        "updateSession",
        lambda now: now.edits,
        argument="model",
        hint="<model>",
    ),
    Command(
        "archive",
        "Archive the session",
        "updateSession",
        lambda now: now.edits,
        fixed={"archived": True},
    ),
    Command(
        "restore",
        "Restore the session",
        "updateSession",
        lambda now: now.owns and now.session.archived_at is not None,
        fixed={"archived": False},
    ),
)


def commands_in(now: Circumstances) -> list[Command]:
    chats = now.caller.may(Permission.CHAT)
    return [command for command in COMMANDS if chats and command.applies(now)]


async def answering(ctx: Context, caller: Caller, definition_ids: list[str]) -> dict[str, bool]:
    """Of the agents of sessions that the caller can see, those that would take their message."""
    return dict(await ctx.db.all(_ANSWERING, ids=definition_ids, **caller.scope))
