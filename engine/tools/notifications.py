"""The `notify` tool. Its job is stored with the call's result, so a repeat is harmless."""

from engine.tools.base import Invocation, Outcome
from infra.jobs import Job
from models.jobs import Notify
from models.tools import ToolCallState
from services.records.access import get_record


async def notify(invocation: Invocation) -> Outcome:
    run, member, given = invocation.run, invocation.member, invocation.call.arguments
    if run is None:
        return Outcome("The run has ended. Tell the user in your answer.", ToolCallState.FAILED)
    if member is None:
        return Outcome("This run acts for no person, so nobody was notified.", ToolCallState.FAILED)
    if record_id := given.get("recordId"):
        await get_record(invocation.ctx, invocation.scene.caller, record_id)
    notice = Notify(
        workspace_id=run.workspace_id,
        member_id=member.id,
        type="ROUTINE_NOTICE",
        dedupe_key=f"notice:{run.id}",
        title=given["title"].strip(),
        body=given.get("body", ""),
        priority=given.get("priority", "high").upper(),
        session_id=run.session_id,
        definition_id=run.definition_id,
        record_id=record_id,
    )
    job = Job(notice, once=notice.dedupe_key)  # or a second call's job could overtake the first's
    result = "The person gets this run's first notification, and no other."
    return Outcome(result, effect=lambda edit: edit.jobs.append(job))
