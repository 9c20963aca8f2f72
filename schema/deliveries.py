"""Outgoing webhooks: endpoints and their deliveries."""

from datetime import datetime

import strawberry
from strawberry.scalars import JSON

from models import deliveries as rows
from models.base import now
from schema.common import Node
from schema.context import Info
from schema.fields import described, optional
from services.deliveries.endpoints import DEFAULT_OVERLAP_SECONDS
from services.outgoing import derived_secret

strawberry.enum(rows.WebhookEvent, description="What a webhook endpoint can be told of.")
strawberry.enum(
    rows.DeliveryStatus,
    name="WebhookDeliveryStatus",
    description="PENDING will be tried. DELIVERED got a 2xx. FAILED got a 410 or has no retry.",
)


@strawberry.type(description="An address that events are posted to. Needs `agents:manage`.")
class WebhookEndpoint(Node):
    row: strawberry.Private[rows.Endpoint]
    url: str = described("Where events are posted.")
    events: list[rows.WebhookEvent] = described("The events that it wants.")
    enabled: bool = described("While false, no event is recorded for it, and pending ones wait.")
    gone_at: datetime | None = described("When it disabled itself, by answering 410.")
    overlap_ends_at: datetime | None = described(
        "Until when the secrets from before a rotation sign too. Null if none does."
    )
    created_at: datetime = described("When it was made.")

    @strawberry.field(description="Its newest Standard Webhooks secret.")
    def signing_secret(self, info: Info) -> str:
        return derived_secret(info.context.services.keyring, self.row.id, self.row.secret_version)

    @staticmethod
    def of(row: rows.Endpoint) -> "WebhookEndpoint":
        return WebhookEndpoint(
            row=row,
            id=strawberry.ID(row.id),
            url=row.url,
            events=row.events,
            enabled=row.enabled,
            gone_at=row.gone_at,
            overlap_ends_at=row.overlap_ends_at if row.overlaps(now()) else None,
            created_at=row.created_at,
        )


@strawberry.type(description="One event for one endpoint. Its id is the `webhook-id` header.")
class WebhookDelivery(Node):
    endpoint_id: strawberry.ID = described("The endpoint that it is for.")
    event: rows.WebhookEvent = described("What happened.")
    payload: JSON = described("The body of the request.")
    status: rows.DeliveryStatus = described("How far it has got.")
    attempts: int = described("How many requests have been begun.")
    last_attempt_at: datetime | None = described("When the last of them began.")
    http_status: int | None = described("The answer to the last attempt that ended, if it got one.")
    error: str | None = described("Why the last attempt that ended got no answer.")
    next_attempt_at: datetime | None = described("While PENDING: when it is due to be tried.")
    created_at: datetime = described("When the event was recorded.")

    @staticmethod
    def of(row: rows.Delivery) -> "WebhookDelivery":
        return WebhookDelivery(
            id=strawberry.ID(row.id),
            endpoint_id=strawberry.ID(row.endpoint_id),
            event=row.event,
            payload=JSON(row.payload),
            status=row.status,
            attempts=row.attempts,
            last_attempt_at=row.last_attempt_at,
            http_status=row.http_status,
            error=row.error,
            next_attempt_at=row.next_attempt_at,
            created_at=row.created_at,
        )


@strawberry.input(description="A new webhook endpoint. A workspace can have 10.")
class CreateWebhookEndpointInput:
    url: str = described(
        "An http or https address of up to 2,000 characters. "
        "A private one needs ANTIPHON_OUTBOUND_ALLOW."
    )
    events: list[rows.WebhookEvent] = described("At least one.")


@strawberry.input(description="Changes to a webhook endpoint. An omitted or null field stays.")
class UpdateWebhookEndpointInput:
    endpoint_id: strawberry.ID = described("The endpoint to change.")
    url: str | None = optional("An http or https address. Pending deliveries go there too.")
    events: list[rows.WebhookEvent] | None = optional("At least one.")
    enabled: bool | None = optional("Whether it is sent anything.")


@strawberry.input(description="Asks for a new signing secret.")
class RotateWebhookEndpointSecretInput:
    endpoint_id: strawberry.ID = described("The endpoint to change.")
    overlap_seconds: int = described(
        "How long the earlier secrets sign too: 0 to 604,800.", default=DEFAULT_OVERLAP_SECONDS
    )


@strawberry.input(description="Names a webhook endpoint.")
class WebhookEndpointIdInput:
    endpoint_id: strawberry.ID = described("The endpoint to act on.")


@strawberry.input(description="Names a webhook delivery.")
class WebhookDeliveryIdInput:
    delivery_id: strawberry.ID = described("The delivery to act on.")


@strawberry.type(description="A webhook endpoint after a change.")
class WebhookEndpointPayload:
    endpoint: WebhookEndpoint = described("The endpoint as it is now.")


@strawberry.type(description="A webhook delivery after a change.")
class WebhookDeliveryPayload:
    delivery: WebhookDelivery = described("The delivery as it is now.")
