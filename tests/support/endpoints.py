"""Managing the endpoints of outgoing webhooks, and reading their logs."""

from tests.support.client import eventually

ENDPOINT = "id url events enabled goneAt overlapEndsAt signingSecret createdAt"
DELIVERY = """id endpointId event payload status attempts lastAttemptAt httpStatus error
  nextAttemptAt createdAt"""
LOG = f"""query($id: ID!, $status: WebhookDeliveryStatus, $first: Int, $after: String) {{
  webhookDeliveries(endpointId: $id, status: $status, first: $first, after: $after) {{
    nodes {{ {DELIVERY} }} pageInfo {{ hasNextPage endCursor }} }} }}"""


async def change(client, field, **input):
    input_type = f"{field[0].upper()}{field[1:]}Input"
    return (await client.mutate(field, input_type, f"endpoint {{ {ENDPOINT} }}", **input))[
        "endpoint"
    ]


def create(client, url, events=("TURN_ENDED",)):
    return change(client, "createWebhookEndpoint", url=url, events=events)


def update(client, endpoint, **input):
    return change(client, "updateWebhookEndpoint", endpointId=endpoint["id"], **input)


def rotate(client, endpoint, **input):
    return change(client, "rotateWebhookEndpointSecret", endpointId=endpoint["id"], **input)


def delete(client, endpoint):
    return client.mutate(
        "deleteWebhookEndpoint", "WebhookEndpointIdInput", "deletedId", endpointId=endpoint["id"]
    )


def resend(client, delivery_id):
    return client.mutate(
        "resendWebhookDelivery",
        "WebhookDeliveryIdInput",
        "delivery { status }",
        deliveryId=delivery_id,
    )


def listed(client):
    return client.query(f"{{ webhookEndpoints {{ {ENDPOINT} }} }}")


async def logged(client, endpoint, **arguments):
    return (await client.query(LOG, id=endpoint["id"], **arguments))["nodes"]


async def newest(client, endpoint, **expected):
    """The endpoint's newest delivery, once it has the expected fields."""

    async def matching():
        nodes = await logged(client, endpoint, first=1)
        return nodes and nodes[0] | expected == nodes[0] and nodes[0]

    return await eventually(matching)
