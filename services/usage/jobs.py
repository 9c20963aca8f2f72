"""The background work of budgets, totals and retention."""

from functools import partial

from services.context import Context
from services.usage import retention, totals


def start(ctx: Context) -> None:
    ctx.tasks.every(totals.FOLD_SECONDS, partial(totals.fold, ctx.db))
    ctx.tasks.every(retention.LOOK_SECONDS, partial(retention.sweep_due, ctx))
