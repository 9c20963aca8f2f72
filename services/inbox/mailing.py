"""Mails a notification, trying a few times."""

from datetime import timedelta

import structlog
from sqlalchemy import func, select, update

from infra.database import Statement, as_record, as_row
from infra.email import Mailer, NotSent
from infra.jobs import Job, enqueue
from models.inbox import Notification, NotificationType, notifications
from models.jobs import MailNotification
from services.access import ONE_ID
from services.context import Context
from services.inbox.notifying import name_of
from services.inbox.preferences import choices_of

log = structlog.get_logger()

RETRY_SECONDS = (30, 300, 1800, 7200)

_it = notifications.c.id == ONE_ID
_UNSENT = Statement(
    select(notifications).where(_it, notifications.c.mailed_at.is_(None)), as_row(Notification)
)
_SENT = Statement(update(notifications).where(_it).values(mailed_at=func.now()), as_record)


async def mail(ctx: Context, mailer: Mailer | None, job: MailNotification) -> None:
    """Each try goes by the person's choices as they are then."""
    row = await ctx.db.first(_UNSENT, wanted=job.notification_id)
    address = row and (await choices_of(ctx.db, row.member_id)).address_for(row.type)
    if not (mailer and row and address):
        return
    subject = f"{row.title} failed" if row.type == NotificationType.RUN_FAILED else row.title
    text = _text(subject, row, await name_of(ctx.db, row.definition_id), ctx.settings.public_url)
    try:
        await mailer.send(row.id, address, subject, text)
    except NotSent as error:
        if error.for_good or job.failures >= len(RETRY_SECONDS):
            log.error("an email was given up", notification_id=row.id, reason=str(error))
            return
        log.warning("an email will be tried again", notification_id=row.id, reason=str(error))
        again = MailNotification(row.id, job.failures + 1)
        delay = timedelta(seconds=RETRY_SECONDS[job.failures])
        async with ctx.db.transaction() as tx:
            await enqueue(tx, [Job(again, delay, once=f"mail:{row.id}:{again.failures}")])
    else:
        await ctx.db.all(_SENT, wanted=row.id)


def _text(subject: str, row: Notification, name: str | None, public_url: str | None) -> str:
    """It links only to an address that the operator set: the one served may be a private one."""
    session = row.session_id and f"Session: {row.session_id}"
    page = f"chat/{row.session_id}" if row.session_id else "inbox"
    link = public_url and f"Open it: {public_url}/{page}"
    sender = f"-- \nSent by Antiphon for “{name}”." if name else "-- \nSent by Antiphon."
    footer = f"{sender}\nThis address was set for {row.type} notifications."
    return "\n\n".join(filter(None, (subject, row.body, link, session, footer)))
