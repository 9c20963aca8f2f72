"""The inbox's background work."""

from functools import partial

from infra.email import Mailer
from infra.jobs import Handler
from models.jobs import MailNotification, Notify, ReadSettled
from services.context import Context
from services.inbox.mailing import mail
from services.inbox.notifying import notify, read_settled


def start(ctx: Context) -> list[Handler]:
    url, sender = ctx.settings.smtp_url, ctx.settings.smtp_from
    mailer = Mailer(url.get_secret_value(), sender) if url and sender else None
    return [
        Handler(Notify, partial(notify, ctx)),
        Handler(ReadSettled, partial(read_settled, ctx)),
        Handler(MailNotification, partial(mail, ctx, mailer)),
    ]
