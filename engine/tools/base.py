"""The interface of every source of tools."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from models.people import Member
from models.runs import Run
from models.sessions import Session
from models.tools import ToolCall, ToolCallState
from services.tools.descriptors import Tool
from services.turns.commit import Decision


@dataclass(frozen=True, slots=True)
class Invocation:
    """The call's arguments fit the tool's schema, and it needs no more approval."""

    tool: Tool
    call: ToolCall
    session: Session
    member: Member | None  # None in a run that acts for no person
    run: Run | None  # the one under way, here or in a sub-agent's parent


@dataclass(frozen=True, slots=True)
class Outcome:
    result: Any  # JSON that Postgres can hold
    state: ToolCallState = ToolCallState.SUCCEEDED
    effect: Decision | None = None  # a change to the session, stored together with the result


class NoAnswer(Exception):
    """The tool was reached and gave no result, so a write may have taken effect."""


Handler = Callable[[Invocation], Awaitable[Outcome]]
"""Cancelled on a stop, and at the tool's time-out."""
