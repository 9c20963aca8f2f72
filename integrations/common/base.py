"""What a service supplies. The rest of this folder does all else."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
from starlette.routing import Route

from engine.tools.base import Toolkit
from infra.database import Queries
from integrations.common import watching
from integrations.common.access import visible_installation
from integrations.common.events import Event, Place, run_input
from integrations.common.watching import Watch, Who
from models.agents import Definition
from models.integrations import Installation
from models.triggers import Trigger, TriggerType
from services import filters
from services.access import Caller
from services.context import Context
from services.errors import invalid
from services.firing import Armed, Fired, Firing, fire

Headers = Mapping[str, str]  # with names in lower case


@dataclass(frozen=True, slots=True)
class Arrival:
    key: str  # a request with the key of an earlier one is not stored
    kind: str


@dataclass(frozen=True, slots=True, repr=False)
class Proof:
    """Whose account it is, as the service itself says."""

    external_id: str
    name: str
    tokens: Mapping[str, str] = field(default_factory=dict)


class Integration(Toolkit, ABC):
    """A toolkit and a kind of trigger. Whatever calls the service may raise Outage or Broken."""

    service: TriggerType
    title: str
    description: str  # of its triggers
    cause: str
    events: Sequence[str]  # what a trigger can pick
    names_are_unique = False  # then places and senders can be picked by name too
    max_body_bytes = 2**20

    @property
    def path(self) -> str:
        return f"/integrations/{self.service.lower()}"

    @property
    def events_url(self) -> str:
        return self.ctx.public_url + self.path

    @property
    def callback_url(self) -> str:
        return f"{self.events_url}/callback"

    def routes(self) -> Sequence[Route]:
        """Any of its own, under `path`."""
        return ()

    # A request. These are quick, and call nothing.

    @abstractmethod
    def route_of(self, headers: Headers, body: bytes) -> str | None:
        """The `route` that an unverified request claims. None tries every installation."""

    @abstractmethod
    def verify(self, credentials: Mapping[str, str], headers: Headers, body: bytes) -> bool: ...

    def handshake(self, payload: dict[str, Any]) -> dict[str, Any] | None:
        """The answer to a verified request that only tests the address."""
        return None

    async def greet(self, body: bytes) -> dict[str, Any] | None:
        """The answer to a request that no known secret signed, if it must have one. It may read."""
        return None

    @abstractmethod
    def identify(
        self, installation: Installation, headers: Headers, payload: dict[str, Any]
    ) -> Arrival | None:
        """None acknowledges a verified request, and ignores it."""

    # A stored event, in this order. All but `deliver` may be repeated, and an Outage holds up
    # the installation's later events too.

    @abstractmethod
    async def read(
        self, installation: Installation, kind: str, payload: dict[str, Any]
    ) -> Event | None: ...

    async def trusts(self, installation: Installation, event: Event) -> bool:
        """Whether its human sender counts among HUMANS. Asked only if a trigger depends on it."""
        return True

    async def enrich(self, installation: Installation, event: Event) -> Event:
        """Adds the history, if a trigger wants the event. If this fails, the run goes without."""
        return event

    async def deliver(
        self, tx: Queries, installation: Installation, event: Event, wanting: Sequence[Armed]
    ) -> None:
        """Commits exactly once for every event that was read, even if no trigger wants it."""
        await self.fire(tx, installation, event, wanting)

    async def fire(
        self, tx: Queries, installation: Installation, event: Event, wanting: Sequence[Armed]
    ) -> list[Fired]:
        """One for each trigger. A repeat of `event.key` gets the earlier run."""
        if not wanting:
            return []
        input, results = run_input(self.service, installation.id, event, self.is_bulk), []
        for armed in wanting:
            continues = event.thread and Watch.of(armed.trigger).continue_conversation
            thread = f"{installation.id}:{event.thread}" if continues else None
            results += await fire(tx, armed, [Firing(input, event.key, thread, event.cause)])
        return results

    @abstractmethod
    def is_bulk(self, key: str) -> bool:
        """Whether the outline of a payload goes without what has this key."""

    # An installation, and its members' accounts.

    @abstractmethod
    async def probe(self, installation: Installation) -> None:
        """Tries its credentials."""

    @abstractmethod
    async def places(self, installation: Installation) -> Sequence[Place]:
        """Read afresh."""

    @abstractmethod
    def grants_of(self, installation_id: str) -> Sequence[str]: ...

    @abstractmethod
    async def authorization_url(self, installation: Installation, state: str) -> str:
        """Where a member proves their account, to come back to `callback_url`."""

    @abstractmethod
    async def prove(self, installation: Installation, code: str) -> Proof: ...

    async def revoke(self, installation: Installation, tokens: Mapping[str, str], /) -> None:
        """Those of an account that has been unlinked."""

    async def install_from(
        self, caller: Caller, details: Mapping[str, str], code: str
    ) -> Installation:
        """Ends a flow that the service began with no installation."""
        raise LookupError(self.service)

    # A trigger.

    @cached_property
    def settings_schema(self) -> dict[str, Any]:
        return watching.settings_schema(self.events, by_name=self.names_are_unique)

    async def check(
        self, tx: Queries, caller: Caller, locked: Definition, trigger: Trigger
    ) -> None:
        watch = Watch.of(trigger)
        await visible_installation(tx, caller, watch.installation_id, self.service)
        if (watch.sender == Who.NAMED) != bool(watch.senders):
            raise invalid("settings.senders", "must be given if, and only if, `sender` is NAMED")
        if watch.sender == Who.ME:
            caller.person()
        if trigger.filter:
            filters.check_filter(trigger.filter)
        trigger.settings = msgspec.to_builtins(watch)

    def grants(self, trigger: Trigger) -> Sequence[str]:
        return self.grants_of(Watch.of(trigger).installation_id)


def integration_of(ctx: Context, service: TriggerType) -> Integration:
    found = ctx.trigger_kinds[service]
    assert isinstance(found, Integration)
    return found


def integrations_of(ctx: Context) -> list[Integration]:
    return [each for each in ctx.trigger_kinds.values() if isinstance(each, Integration)]
