"""The interface of every source of tools."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from infra import jobs
from infra.database import Queries
from models.people import Member
from models.runs import Run
from models.sessions import Session
from models.tools import ToolCall, ToolCallState
from services.context import Context
from services.paging import Page
from services.tools.built_in import READ_ATTACHMENT
from services.tools.descriptors import Grantable, Tool
from services.tools.grants import Scene
from services.turns.commit import Decision
from services.turns.setup import Setup

UNEXPECTED = "The tool failed unexpectedly."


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
    scene: Scene


@dataclass(frozen=True, slots=True)
class Outcome:
    result: Any  # JSON that Postgres can hold
    state: ToolCallState = ToolCallState.SUCCEEDED
    effect: Decision | None = None  # a change to the session, stored together with the result
    secrets: Sequence[str] = ()  # besides the stored ones; they are taken out of the result
    shorten: Callable[[Any], Any] | None = None  # after that, since half a secret is not found


@dataclass(frozen=True, slots=True)
class Prepared:
    """What a toolkit makes of a call's arguments, before anybody is asked."""

    asks: bool = False  # whatever the policy says
    preview: Any = None  # JSON for the approval's card
    result: Any = None  # if there is nothing to do: the call succeeds with it, and is not run


class Plain(str):
    """The value of a variable that is no secret, and so is not taken out of results."""


class NoAnswer(Exception):
    """The tool was reached and gave no result, so a write may have taken effect."""


Handler = Callable[[Invocation], Awaitable[Outcome]]
"""Cancelled on a stop, and at the tool's time-out. A Refusal's message becomes the result."""


class Toolkit:
    """One subject's tools: what there is to grant, what a step is told, and how calls are run."""

    name: str  # as its tools have it, in `kit`
    kinds: Sequence[str] = ()

    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx

    async def start(self) -> Sequence[jobs.Handler]:
        """Begins its background work, and says which jobs it takes."""
        return ()

    async def close(self) -> None:
        return

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        return ()

    async def brief(self, scene: Scene) -> str:
        return ""

    async def prepare(self, scene: Scene, tool: Tool, arguments: Any) -> Prepared:
        """It changes nothing. A Refusal fails the call."""
        return Prepared()

    async def environment(self, invocation: Invocation) -> Mapping[str, str]:
        """Variables for one of the sandbox's commands. All but `Plain` values are secret."""
        return {}

    async def run(self, invocation: Invocation) -> Outcome:
        raise LookupError(invocation.tool.name)


def onwards(page: Page[Any]) -> dict[str, Any]:
    """What a result that is one page of a list says about the next."""
    return {"hasMore": True, "after": page.cursor(page.rows[-1])} if page.has_next else {}


def tool_named(setup: Setup, name: str) -> Tool | None:
    """`Attachments`, which alone knows of a cut file, offers the reader of attachments too."""
    return setup.tools.get(name) or (READ_ATTACHMENT if name == READ_ATTACHMENT.name else None)
