"""Fields about outgoing webhooks."""

from collections.abc import Callable
from typing import Annotated, Any

import strawberry

from models.deliveries import DeliveryStatus
from schema.common import Connection, DeletePayload, Node
from schema.context import Fetch, Info, acting
from schema.deliveries import (
    CreateWebhookEndpointInput,
    RotateWebhookEndpointSecretInput,
    UpdateWebhookEndpointInput,
    WebhookDelivery,
    WebhookDeliveryIdInput,
    WebhookDeliveryPayload,
    WebhookEndpoint,
    WebhookEndpointIdInput,
    WebhookEndpointPayload,
)
from schema.fields import DEFAULT_PAGE_SIZE, After, First, Input, about, given, or_none, page_size
from services.deliveries import endpoints, log

NODES: dict[str, tuple[Fetch[Any], Callable[[Any], Node]]] = {
    "dlv": (log.deliveries_by_id, WebhookDelivery.of),
    "whe": (endpoints.endpoints_by_id, WebhookEndpoint.of),
}


@strawberry.type
class DeliveryQueries:
    @strawberry.field(description="The workspace's webhook endpoints. Needs `agents:manage`.")
    async def webhook_endpoints(self, info: Info) -> list[WebhookEndpoint]:
        return [WebhookEndpoint.of(row) for row in await endpoints.list_endpoints(*acting(info))]

    @strawberry.field(description="An endpoint's deliveries of the last 7 days, newest first.")
    async def webhook_deliveries(
        self,
        info: Info,
        endpoint_id: Annotated[strawberry.ID, about("The endpoint.")],
        status: Annotated[
            DeliveryStatus | None, about("Only those with this status.")
        ] = strawberry.UNSET,
        first: First = DEFAULT_PAGE_SIZE,
        after: After = strawberry.UNSET,
    ) -> Connection[WebhookDelivery]:
        page = await log.list_deliveries(
            *acting(info), endpoint_id, or_none(status), page_size(first), or_none(after)
        )
        return Connection(page=page, present=WebhookDelivery.of)


@strawberry.type
class DeliveryMutations:
    @strawberry.mutation(description="Has events posted to an address. Needs `agents:manage`.")
    async def create_webhook_endpoint(
        self, info: Info, input: Input[CreateWebhookEndpointInput]
    ) -> WebhookEndpointPayload:
        row = await endpoints.create_endpoint(*acting(info), given(input))
        return WebhookEndpointPayload(endpoint=WebhookEndpoint.of(row))

    @strawberry.mutation(description="Changes, disables or enables a webhook endpoint.")
    async def update_webhook_endpoint(
        self, info: Info, input: Input[UpdateWebhookEndpointInput]
    ) -> WebhookEndpointPayload:
        fields = given(input, without=("endpoint_id",))
        row = await endpoints.update_endpoint(*acting(info), input.endpoint_id, fields)
        return WebhookEndpointPayload(endpoint=WebhookEndpoint.of(row))

    @strawberry.mutation(description="Gives a webhook endpoint a new signing secret.")
    async def rotate_webhook_endpoint_secret(
        self, info: Info, input: Input[RotateWebhookEndpointSecretInput]
    ) -> WebhookEndpointPayload:
        row = await endpoints.rotate_secret(*acting(info), input.endpoint_id, input.overlap_seconds)
        return WebhookEndpointPayload(endpoint=WebhookEndpoint.of(row))

    @strawberry.mutation(description="Deletes a webhook endpoint, with all its deliveries.")
    async def delete_webhook_endpoint(
        self, info: Info, input: Input[WebhookEndpointIdInput]
    ) -> DeletePayload:
        await endpoints.delete_endpoint(*acting(info), input.endpoint_id)
        return DeletePayload(deleted_id=input.endpoint_id)

    @strawberry.mutation(description="Sends a delivery again, with the same id and fresh retries.")
    async def resend_webhook_delivery(
        self, info: Info, input: Input[WebhookDeliveryIdInput]
    ) -> WebhookDeliveryPayload:
        row = await log.resend(*acting(info), input.delivery_id)
        return WebhookDeliveryPayload(delivery=WebhookDelivery.of(row))
