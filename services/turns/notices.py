"""What a change to a session tells its people. Pure, like `advance`."""

from infra.jobs import Job
from models.inbox import WAITING_KEY, NotificationPriority, NotificationType
from models.jobs import Notify, ReadSettled
from models.runs import RunStatus
from models.waits import WaitKind, WaitState
from services.turns.edit import Edit

BODY_CHARACTERS = 500
_SOCIAL = (NotificationType.INVITATION, NotificationType.MENTION)
_WAITS_FOR = {
    WaitKind.APPROVAL: "It waits for your approval.",
    WaitKind.QUESTIONS: "It waits for your answer.",
    WaitKind.SETUP: "It waits for you to set something up.",
}


def notify(edit: Edit) -> None:
    """All that one step waits for makes one notification. A sub-agent's come from its parent."""
    if edit.session.parent_id:
        return
    changed = [w for w in edit.changes.waits.values() if w.decider_id and w.kind in _WAITS_FOR]
    opened = {wait.message_id: wait for wait in changed if wait.state == WaitState.OPEN}
    for step, wait in opened.items():
        kind = NotificationType.SESSION_WAITING
        send_notice(edit, wait.decider_id, kind, WAITING_KEY + step, _WAITS_FOR[wait.kind])
    if any(wait.settled_at == edit.now or (wait.parent_id and wait.settled_at) for wait in changed):
        edit.jobs.append(Job(ReadSettled(edit.session.id)))
    for run in edit.runs.values():
        if run.status == RunStatus.FAILED:
            reason = run.error.message if run.error else ""
            send_notice(
                edit, run.acts_for_id, NotificationType.RUN_FAILED, f"failed:{run.id}", reason
            )


def send_notice(
    edit: Edit,
    member_id: str | None,
    kind: NotificationType,
    key: str,
    body: str,
    title: str | None = None,
) -> None:
    session = edit.session
    if member_id:
        job = Notify(
            workspace_id=session.workspace_id,
            member_id=member_id,
            type=kind,
            dedupe_key=key,
            title=title or session.title or "Untitled session",
            body=body[:BODY_CHARACTERS],
            priority=NotificationPriority.NORMAL if kind in _SOCIAL else NotificationPriority.HIGH,
            session_id=session.id,
            definition_id=session.definition_id,
        )
        edit.jobs.append(Job(job))
