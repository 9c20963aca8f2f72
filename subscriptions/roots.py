"""The Subscription type."""

import strawberry

from subscriptions.activity import ActivitySubscriptions
from subscriptions.inbox import InboxSubscriptions
from subscriptions.sessions import SessionSubscriptions


@strawberry.type(description="Live streams. One that cannot go on ends with a coded error.")
class Subscription(SessionSubscriptions, InboxSubscriptions, ActivitySubscriptions):
    pass
