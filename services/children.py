"""Briefs, stops and hears from sub-agents, with the parent's lock and then the child's."""

from itertools import pairwise

from sqlalchemy import Integer, bindparam, insert, select

from infra.database import Queries, Statement, as_record, as_row
from models.base import ID, now
from models.events import EventType
from models.jobs import DeleteChildren, SyncChild
from models.messages import FinishReason, Message, MessageRole, messages
from models.parts import TextPart, text_of
from models.sessions import Session, SessionKind, SessionPhase, sessions
from models.summaries import StepInput, step_inputs, summaries
from models.tools import ToolCall
from models.turns import Turn, TurnOutcome
from models.waits import Wait, WaitState, waits
from services.access import ANY_ID, ONE_ID
from services.context import Context
from services.events import TOOL_CALLS
from services.sessions import TITLE_CHARACTERS
from services.tools.built_in import SPAWN_AGENT
from services.turns.advance import accept, stop, withdraw
from services.turns.calls import settle
from services.turns.commit import TURN, Commits, committing, whole
from services.turns.edit import Edit, State, first_words

_BRIEF = (
    "You are a sub-agent{}. Another agent has handed you the mission below, and there is nobody "
    "to ask. Your final message is your report, and all that it will read.\n\n"
)
_FORKED = ", forked from this conversation"

_CHILDREN = select(sessions.c.id).where(sessions.c.parent_id == ONE_ID)
_IS_CHILD = Statement(_CHILDREN.where(sessions.c.id == ANY_ID), as_record)
_LIVE = Statement(_CHILDREN.where(sessions.c.deleted_at.is_(None)), lambda record: record["id"])
_BUSY = Statement(_CHILDREN.where(sessions.c.phase != SessionPhase.IDLE), _LIVE.read)
_MESSAGE = Statement(select(messages).where(messages.c.id == ONE_ID), as_row(Message))
_ANSWER = Statement(
    select(messages)
    .where(messages.c.turn_id == ONE_ID, messages.c.role == MessageRole.ASSISTANT)
    .order_by(messages.c.position.desc())
    .limit(1),
    as_row(Message),
)
_brief = messages.alias()
_ANSWER_BEFORE = Statement(
    select(messages).where(
        _brief.c.id == ONE_ID,
        messages.c.session_id == _brief.c.session_id,
        messages.c.position == _brief.c.position - 1,
        messages.c.role == MessageRole.ASSISTANT,
        ~messages.c.has_calls,
        messages.c.finish_reason != FinishReason.INTERRUPTED,
    ),
    as_row(Message),
)
_APPROVALS = Statement(select(waits).where(waits.c.id == ANY_ID).order_by(waits.c.id), as_row(Wait))
_STEP_INPUT = Statement(
    select(step_inputs).where(
        step_inputs.c.session_id == ONE_ID, step_inputs.c.message_id == ANY_ID
    ),
    as_row(StepInput),
)
_copied = [column for column in summaries.c if column.name != "session_id"]
_INHERIT_SUMMARY = Statement(
    insert(summaries).from_select(
        [summaries.c.session_id, *_copied],
        select(bindparam("child", type_=ID), *_copied).where(
            summaries.c.session_id == ONE_ID,
            summaries.c.until_position == bindparam("until", type_=Integer),
        ),
    ),
    as_record,
)

Report = tuple[WaitState, object]
_SUPERSEDED: Report = WaitState.ANSWERED, "See its answer to your later message."


async def sync_child(ctx: Context, job: SyncChild) -> None:
    """It acts on what is stored now, so a repeat, or another order, changes nothing."""
    async with committing(ctx) as commits:
        tx, parent = commits.tx, await commits.lock(job.parent_id)
        if parent is None or parent.session.deleted_at:
            return
        is_child = await tx.all(_IS_CHILD, wanted=job.parent_id, ids=[job.child_id])
        child = await commits.lock(job.child_id) if is_child else None
        due = [
            wait
            for wait in parent.waits.values()
            if wait.child_id == job.child_id and wait.state == WaitState.OPEN
        ]
        if child is None and due and parent.calls[due[0].call_id].name == SPAWN_AGENT.name:
            child = await _new_child(commits, parent, due[0])
        if child and child.session.deleted_at:
            child = None
        theirs = [w for w in due if child and _commands(parent, w, child.session)]
        spent = child and child.session.unreported
        reports = await _tend(commits, parent, child, theirs) if child else {}
        approvals = await tx.all(_APPROVALS, ids=job.approval_ids) if job.approval_ids else []
        calls = (
            await tx.all(TOOL_CALLS, ids=[each.call_id for each in approvals]) if approvals else []
        )

        def hear(edit: Edit) -> None:
            for wait in due:
                if wait not in theirs:
                    settle(edit, wait, WaitState.FAILED, "You have no sub-agent with this id.")
                elif reports:
                    settle(edit, wait, *reports[wait.id])
                else:
                    edit.change_wait(wait).briefed = True
            if spent:
                edit.session.usage += spent
                edit.session_changed = True
                if edit.run:
                    edit.change_run().usage += spent
            edit.changes.calls |= {call.id: call for call in calls}
            for approval in approvals:
                edit.emit(EventType.WAIT, approval.id)
                edit.changes.waits[approval.id], edit.session_changed = approval, True

        await commits.apply(parent, hear)


async def sync_busy_children(ctx: Context, parent_id: str) -> None:
    """Ahead of their jobs, so that a stop has reached them by the time that it is answered."""
    for child_id in await ctx.db.all(_BUSY, wanted=parent_id):
        await whole(ctx, sync_child(ctx, SyncChild(parent_id, child_id)))


async def delete_children(ctx: Context, job: DeleteChildren) -> None:
    def bury(edit: Edit) -> None:
        edit.session.deleted_at, edit.session_changed = edit.now, True
        _halt(edit)

    for child_id in await ctx.db.all(_LIVE, wanted=job.parent_id):
        async with committing(ctx) as commits:
            if child := await commits.lock(child_id):
                await commits.apply(child, bury)


def _commands(parent: State, wait: Wait, child: Session) -> bool:
    """Only the person and the agent that spawned it, since it has the rights of those two."""
    sender = wait.decider_id, parent.calls[wait.call_id].definition_id
    return sender == (child.owner_id, child.definition_id)


async def _tend(
    commits: Commits, parent: State, child: State, due: list[Wait]
) -> dict[str, Report]:
    """Pass on new words, or stop what nobody waits for. Returns the reports, once all are in."""
    unsent = [
        _words(child.session, parent.calls[wait.call_id], turn)
        for wait in due
        if not wait.briefed
        for turn in await commits.tx.all(TURN, wanted=wait.turn_id)
    ]

    def decide(edit: Edit) -> None:
        edit.session.unreported = None
        for message in unsent:
            edit.session.has_others_words = parent.session.has_others_words
            edit.session.approval_mode = parent.session.approval_mode
            accept(edit, message)
        if not due:
            _halt(edit)

    edit = await commits.apply(child, decide)
    if child.is_new and (until := child.session.folded_until):
        await commits.tx.all(
            _INHERIT_SUMMARY, wanted=parent.session.id, child=edit.session.id, until=until
        )
    if not due or edit.turn or edit.waits:
        return {}
    reports = {due[-1].id: await _last_report(commits.tx, edit.session)}
    for wait, later in pairwise(due):
        # A follow-up may have crossed the answer to the message before it.
        answer = await commits.tx.first(_ANSWER_BEFORE, wanted=_brief_id(later.call_id))
        reports[wait.id] = _report(edit.session, answer) if answer else _SUPERSEDED
    return reports


async def _last_report(tx: Queries, child: Session) -> Report:
    (turn,) = await tx.all(TURN, wanted=child.last_turn_id)
    if turn.outcome != TurnOutcome.COMPLETED:
        error = turn.error.message if turn.error else "Stopped."
        return WaitState.FAILED, {"agentId": child.id, "error": error}
    return _report(child, await tx.first(_ANSWER, wanted=turn.id))


def _report(child: Session, answer: Message | None) -> Report:
    text = text_of(answer.parts) if answer else ""
    return WaitState.ANSWERED, {"agentId": child.id, "report": text}


def _brief_id(call_id: str) -> str:
    return call_id.replace("call_", "msg_", 1)


def _halt(edit: Edit) -> None:
    for message in list(edit.queued):
        withdraw(edit, message)
    stop(edit)


async def _new_child(commits: Commits, parent: State, wait: Wait) -> State:
    origin, call = parent.session, parent.calls[wait.call_id]
    session = Session(
        id=wait.child_id or "",
        workspace_id=origin.workspace_id,
        kind=SessionKind.CHILD,
        owner_id=wait.decider_id,
        parent_id=origin.id,
        definition_id=origin.definition_id,
        version=origin.version,
        title=first_words(call.arguments["mission"], TITLE_CHARACTERS),
        model=wait.model,
        timezone=origin.timezone,
        loaded_groups=origin.loaded_groups,
        created_at=now(),
        last_activity_at=now(),
    )
    if call.arguments.get("context") == "fork":
        (step,) = await commits.tx.all(_MESSAGE, wanted=call.message_id)
        session.inherits_until = session.next_position = step.position or 0
        session.work_mode = origin.work_mode  # so that its request begins as its parent's does
        session.model, session.purpose, session.context = step.model, origin.purpose, origin.context
        session.browser_tools = origin.browser_tools
        if read := await commits.tx.first(_STEP_INPUT, wanted=origin.id, ids=[step.id]):
            session.folded_until, session.inherits_whole_from = read.folded_until, read.whole_from
    return State(session, is_new=True)


def _words(session: Session, call: ToolCall, sent_by: Turn) -> Message:
    if call.name == SPAWN_AGENT.name:
        opening = _BRIEF.format("" if session.inherits_until is None else _FORKED)
        text = opening + call.arguments["mission"]
    else:
        text = call.arguments["text"]
    return Message(
        id=_brief_id(call.id),
        workspace_id=session.workspace_id,
        session_id=session.id,
        role=MessageRole.USER,
        author_id=session.owner_id,
        credential_id=sent_by.credential_id,
        parts=[TextPart(text)],
        browser_tools=session.browser_tools,  # never run here, but part of the cached prefix
        created_at=now(),
    )
