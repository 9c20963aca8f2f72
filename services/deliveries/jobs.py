"""The background work of outgoing webhooks."""

from functools import partial

from services.context import Context
from services.deliveries.log import prune
from services.deliveries.sending import Sender

LOOK_SECONDS = 0.5
PRUNE_SECONDS = 300


def start(ctx: Context) -> None:
    """Nothing goes through the job queue, where a slow endpoint would take room from other work."""
    ctx.tasks.every(LOOK_SECONDS, Sender(ctx).send_due)
    ctx.tasks.every(PRUNE_SECONDS, partial(prune, ctx.db))
