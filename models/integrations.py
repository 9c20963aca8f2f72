"""A workspace's apps in other services, its members' accounts there, and the events that come."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, Index, LargeBinary, Text, text

from models.base import DOCUMENT, ID, INSTANT, SEALED, Row, column, now, table_of
from models.triggers import TriggerType

_OF_INSTALLATION = {"foreign_key": "installations.id", "ondelete": "CASCADE"}


class InstallationStatus(StrEnum):
    CONNECTED = "CONNECTED"
    BROKEN = "BROKEN"
    DISCONNECTED = "DISCONNECTED"


class Installation(Row):
    """Its lock comes after the workspace's, and before a definition's."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    service: TriggerType = column(Text)
    name: str = column(Text)
    web_url: str = column(Text)  # like `api_url`, with no slash at the end
    api_url: str = column(Text)
    route: str = column(Text)  # what the service's requests name it by; not unique, and no proof
    config: dict[str, Any] = column(DOCUMENT, dict)  # all who see the installation can read it
    credentials: bytes = column(SEALED)
    revision: int = 0  # raised with new credentials
    status: InstallationStatus = column(Text, InstallationStatus.CONNECTED)
    problem: str | None = column(Text, None)  # set unless it is CONNECTED
    last_number: int = column(BigInteger, 0)  # of its events
    has_job: bool = False  # one is working through its events
    last_event_at: datetime | None = column(INSTANT, None)
    created_at: datetime = column(INSTANT, now)


class LinkedAccount(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    installation_id: str = column(ID, **_OF_INSTALLATION)
    member_id: str = column(ID, foreign_key="members.id", ondelete="CASCADE")
    external_id: str = column(Text)
    name: str = column(Text)
    tokens: bytes = column(SEALED)
    revision: int = 0  # raised with new tokens
    refreshing_until: datetime | None = column(INSTANT, None)  # a lease on renewing them
    problem: str | None = column(Text, None)
    created_at: datetime = column(INSTANT, now)


class Flow(Row):
    """A browser's trip to the service, to link an account or else to make an installation."""

    digest: str = column(Text, primary_key=True)  # of its state and whoever began it
    workspace_id: str = column(ID)
    began_by: str = column(ID)
    service: TriggerType = column(Text)
    installation_id: str | None = column(ID, None, **_OF_INSTALLATION)
    details: dict[str, str] = column(DOCUMENT, dict)
    expires_at: datetime = column(INSTANT)


class StoredEvent(Row):
    """Once it is dealt with, only its key is kept, by which a repeat is known."""

    installation_id: str = column(ID, primary_key=True, **_OF_INSTALLATION)
    key: str = column(Text, primary_key=True)
    workspace_id: str = column(ID)
    number: int = column(BigInteger)
    kind: str = column(Text)
    body: bytes | None = column(LargeBinary, None)
    failures: int = 0
    received_at: datetime = column(INSTANT, now)


installations = table_of(
    Installation,
    "installations",
    Index("installations_by_workspace", "workspace_id"),
    Index("installations_by_route", "service", "route"),
)
linked_accounts = table_of(
    LinkedAccount,
    "linked_accounts",
    Index("linked_accounts_one_each", "installation_id", "member_id", unique=True),
    Index("linked_accounts_by_member", "member_id"),
)
flows = table_of(Flow, "integration_flows")
stored_events = table_of(
    StoredEvent,
    "integration_events",
    Index(
        "integration_events_waiting",
        "installation_id",
        "number",
        postgresql_where=text("body IS NOT NULL"),
    ),
    Index("integration_events_by_age", "received_at"),
)
