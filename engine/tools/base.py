"""The interface of every source of tools."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from models.people import Member
from models.runs import Run
from models.sessions import Session
from models.tools import ToolCall, ToolCallState
from services.context import Context
from services.tools.descriptors import READ_ATTACHMENT, Tool
from services.turns.commit import Decision
from services.turns.setup import Setup


@dataclass(frozen=True, slots=True)
class Invocation:
    """The call's arguments fit the tool's schema, and it needs no more approval."""

    tool: Tool
    call: ToolCall
    session: Session
    member: Member | None  # None in a run that acts for no person
    run: Run | None  # the one under way, here or in a sub-agent's parent
    ctx: Context
    model: str  # the turn's chosen one


@dataclass(frozen=True, slots=True)
class Outcome:
    result: Any  # JSON that Postgres can hold
    state: ToolCallState = ToolCallState.SUCCEEDED
    effect: Decision | None = None  # a change to the session, stored together with the result


class NoAnswer(Exception):
    """The tool was reached and gave no result, so a write may have taken effect."""


Handler = Callable[[Invocation], Awaitable[Outcome]]
"""Cancelled on a stop, and at the tool's time-out."""


def tool_named(setup: Setup, name: str) -> Tool | None:
    """The reader of attachments is offered by `Attachments`, which alone knows of a cut file."""
    return setup.tools.get(name) or (READ_ATTACHMENT if name == READ_ATTACHMENT.name else None)
