"""What services need from the layers above them. `app.py` supplies each."""

from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from infra.database import Queries
from models.agents import Definition
from models.events import Changes, LiveEvent
from models.messages import FinishReason
from models.people import Member
from models.presence import PresenceChange
from models.sessions import Session
from models.summaries import StepInput
from models.triggers import Trigger
from services.access import Caller
from services.tools.descriptors import Grantable

if TYPE_CHECKING:
    from services.context import Context
    from services.inbox.following import Batch
    from services.tools.grants import Scene

EventBatches = AsyncGenerator[list[LiveEvent], None]
Shortcut = Callable[[list[LiveEvent]], bool]
"""Writes deltas to a subscriber's connection at once, or answers False and writes none."""
PresenceBatches = AsyncGenerator[list[PresenceChange], None]


@dataclass(frozen=True, slots=True)
class SideJob:
    instructions: str
    entries: Sequence[tuple[Literal["user", "assistant"], str]]
    seconds: float = 120  # for all its attempts together


@dataclass(frozen=True, slots=True)
class SideAnswer:
    text: str
    model: str


class Utility(Protocol):
    """The model that does a session's side jobs, outside any turn and without tools."""

    async def room(self, ctx: "Context", session: Session) -> int:
        """How many bytes of entries fit beside short instructions and the answer."""

    async def call(
        self,
        ctx: "Context",
        caller: Caller,
        session: Session,
        job: SideJob,
        on_text: Callable[[str], None] | None = None,
    ) -> SideAnswer:
        """Counts towards the session and the caller, however it ends. It checks no access.

        Raises BUDGET_EXHAUSTED, or UNAVAILABLE with the provider's code as `reason`. Once text has
        gone to `on_text`, a failure is not retried.
        """


class ToolSource(Protocol):
    """What services need to know of a toolkit."""

    @property
    def kinds(self) -> Sequence[str]:
        """What the grants of its resources begin with, before the colon."""

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        """One member's personal resources, or with no `owner_id`, all else that it has.

        In an order that stays the same. It is remembered until the workspace is restocked.
        """

    async def brief(self, scene: "Scene") -> str:
        """What to add to the instructions. Every step calls it, and a change costs the cache."""


class TriggerKind(Protocol):
    """The owner of a `TriggerType`. It starts runs with `services.firing`."""

    @property
    def description(self) -> str:
        """When it fires and what its runs' input holds, for people and models."""

    @property
    def settings_schema(self) -> dict[str, Any] | None:
        """The JSON Schema of a trigger's `settings`, which they must fit, if it has any."""

    @property
    def cause(self) -> str:
        """The first sentence of a run's first message."""

    async def check(
        self, tx: Queries, caller: Caller, locked: Definition, trigger: Trigger
    ) -> None:
        """Refuses, or normalises in place, its `settings` and `filter`.

        Called when it is saved or switched on, under a lock: whatever is slow must be a job.
        """

    def grants(self, trigger: Trigger) -> Sequence[str]:
        """What its definition is granted when it is added."""


class Requests(Protocol):
    async def rebuild(self, session: Session, step: StepInput, model: str) -> tuple[str, Any]:
        """The wire format and the body of a stored step's request. It checks no access."""


@dataclass(frozen=True, slots=True)
class Exchange:
    question: str
    answer: str


class Asides(Protocol):
    async def answer(
        self,
        ctx: "Context",
        caller: Caller,
        session: Session,
        earlier: Sequence[Exchange],
        question: str,
        on_text: Callable[[str], None],
    ) -> FinishReason:
        """Counts towards the session and the caller, however it ends. It checks no access.

        Raises BUDGET_EXHAUSTED, or UNAVAILABLE with the provider's code as `reason`.
        """


class Transcriber(Protocol):
    async def transcribe(self, ctx: "Context", caller: Caller, path: Path, media_type: str) -> str:
        """Counts towards the caller's usage. Raises Unreadable, with the cause, if it fails."""


class Presence(Protocol):
    def watch(self, caller: Caller, session_id: str) -> PresenceBatches:
        """Everyone who is there, then each change. The caller is there for as long as it lasts."""

    def set_typing(self, session_id: str, member: Member, typing: bool) -> None: ...


class Ringer(Protocol):
    def rings(self, caller: Caller, topic: str) -> AsyncGenerator[None, None]:
        """Yields once listening, then after each burst of signals, and every few seconds anyway.

        Raises a Refusal when the credential ends, or the server stops.
        """

    def inbox(self, caller: Caller) -> AsyncGenerator["Batch", None]:
        """The caller's counts, then all that changes. It ends as `rings` does."""


class Follower(Protocol):
    def follow(
        self,
        caller: Caller,
        session: Session,
        after_seq: int,
        *,
        announce: bool,
        known: Changes | None = None,
        shortcut: Shortcut | None = None,
    ) -> EventBatches:
        """Replay what follows `after_seq`, send `UpToDate` if `announce`, then follow live.

        `session` is a row that the caller has just read or written, and `known` that write.
        Deltas that come while the caller waits for the next batch may take `shortcut` instead.
        """
