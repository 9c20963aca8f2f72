"""Work that any process may take from the queue. Each job may run more than once."""

import msgspec


class RunTurn(msgspec.Struct, frozen=True):
    session_id: str
    turn_id: str
    origin: tuple[tuple[str, str], ...] = ()  # the ids of the request that it is due to


class ExpireWaits(msgspec.Struct, frozen=True):
    session_id: str


class Compact(msgspec.Struct, frozen=True):
    session_id: str


class ScreenMessages(msgspec.Struct, frozen=True):
    session_id: str


class SyncChild(msgspec.Struct, frozen=True):
    """Carry across whatever a session and one of its sub-agents owe each other."""

    parent_id: str
    child_id: str
    approval_ids: tuple[str, ...] = ()  # the child's that have changed


class DeleteChildren(msgspec.Struct, frozen=True):
    parent_id: str


class LeaveSessions(msgspec.Struct, frozen=True):
    """For a member who has been removed from the workspace."""

    member_id: str


class DropDeliveries(msgspec.Struct, frozen=True):
    """For a webhook endpoint that has been deleted."""

    endpoint_id: str


class IndexTitles(msgspec.Struct, frozen=True):
    audience: str  # a member's id or a workspace's


class StartRuns(msgspec.Struct, frozen=True):
    """Start as many of a definition's queued runs as it has room for."""

    definition_id: str


class FireRecordTrigger(msgspec.Struct, frozen=True):
    """Turn the oldest changes that wait for a trigger into runs."""

    trigger_id: str


class SyncLink(msgspec.Struct, frozen=True):
    """Carry across whatever a linked thread and its session owe each other."""

    link_id: str


class Notify(msgspec.Struct, frozen=True):
    """A notification for one person. Another with the same `dedupe_key` is dropped."""

    workspace_id: str
    member_id: str
    type: str
    dedupe_key: str
    title: str
    body: str = ""
    priority: str = "NORMAL"
    session_id: str | None = None
    definition_id: str | None = None
    record_id: str | None = None


class ReadSettled(msgspec.Struct, frozen=True):
    """Mark read the notifications of whatever a session no longer waits for."""

    session_id: str


class MailNotification(msgspec.Struct, frozen=True):
    notification_id: str
    failures: int = 0
