"""The Subscription type."""

import strawberry

from subscriptions.activity import ActivitySubscriptions
from subscriptions.asides import AsideSubscriptions
from subscriptions.inbox import InboxSubscriptions
from subscriptions.presence import PresenceSubscriptions
from subscriptions.sessions import SessionSubscriptions


@strawberry.type(description="Live streams. One that cannot go on ends with a coded error.")
class Subscription(
    SessionSubscriptions,
    AsideSubscriptions,
    PresenceSubscriptions,
    InboxSubscriptions,
    ActivitySubscriptions,
):
    pass
