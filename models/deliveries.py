"""Outgoing webhooks: the endpoints of a workspace, and what is owed or was sent to each."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ARRAY, Index, Text, text

from models.base import DOCUMENT, ID, INSTANT, Row, column, now, table_of


class WebhookEvent(StrEnum):
    RUN_ENDED = "RUN_ENDED"
    TURN_ENDED = "TURN_ENDED"
    APPROVAL_REQUESTED = "APPROVAL_REQUESTED"


class DeliveryStatus(StrEnum):
    PENDING = "PENDING"
    DELIVERED = "DELIVERED"
    FAILED = "FAILED"


class Endpoint(Row):
    """Its secrets are derived from its id and their version, and never stored."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    url: str = column(Text)
    events: list[WebhookEvent] = column(ARRAY(Text))
    enabled: bool = True
    gone_at: datetime | None = column(INSTANT, None)  # when a 410 disabled it
    secret_version: int = 0
    oldest_secret_version: int = 0  # those from here on sign too, until the overlap ends
    overlap_ends_at: datetime | None = column(INSTANT, None)
    created_at: datetime = column(INSTANT, now)

    def overlaps(self, instant: datetime) -> bool:
        return self.overlap_ends_at is not None and instant < self.overlap_ends_at

    def secret_versions(self, instant: datetime) -> range:
        """Those that sign at `instant`, oldest first."""
        oldest = self.oldest_secret_version if self.overlaps(instant) else self.secret_version
        return range(oldest, self.secret_version + 1)


class Delivery(Row):
    """Made only by the triggers on `runs`, `turns` and `waits`, which a migration defines.

    It has no foreign key, so that deleting an endpoint can neither block nor fail a chat's commit.
    """

    id: str = column(ID, primary_key=True)
    endpoint_id: str = column(ID)
    event: WebhookEvent = column(Text)
    payload: dict[str, Any] = column(DOCUMENT)
    status: DeliveryStatus = column(Text)
    attempts: int
    failures: int  # since it was made or sent again: its place in the retry schedule
    last_attempt_at: datetime | None = column(INSTANT, None)
    http_status: int | None = None
    error: str | None = column(Text, None)
    # Set only while PENDING. During an attempt it is the end of the sender's claim.
    next_attempt_at: datetime | None = column(INSTANT, None)
    created_at: datetime = column(INSTANT)


endpoints = table_of(Endpoint, "endpoints", Index("endpoints_by_workspace", "workspace_id"))
deliveries = table_of(
    Delivery,
    "deliveries",
    Index("deliveries_by_endpoint", "endpoint_id", "id"),
    Index("deliveries_by_status", "endpoint_id", "status", "id"),
    Index("deliveries_by_age", "created_at"),
    Index(
        "deliveries_due",
        "endpoint_id",
        "next_attempt_at",
        postgresql_where=text("next_attempt_at IS NOT NULL"),
    ),
)
