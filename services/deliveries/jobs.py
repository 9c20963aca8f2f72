"""The background work of outgoing webhooks."""

from functools import partial

from infra.jobs import Handler
from models.jobs import DropDeliveries
from services.context import Context
from services.deliveries.log import drop_deliveries, prune
from services.deliveries.sending import Sender

LOOK_SECONDS = 0.5
PRUNE_SECONDS = 300


def start(ctx: Context) -> list[Handler]:
    """No sending goes through the job queue, where a slow endpoint would crowd out other work."""
    ctx.tasks.every(LOOK_SECONDS, Sender(ctx).send_due)
    ctx.tasks.every(PRUNE_SECONDS, partial(prune, ctx.db))
    return [Handler(DropDeliveries, partial(drop_deliveries, ctx.db))]
