"""The events of a session, as subscribers see them."""

from datetime import datetime
from typing import Any

import strawberry

from models import events as plain
from models.base import now
from models.events import EventType
from models.schema_drafts import DraftAction
from models.summaries import CompactionOutcome
from schema.fields import described
from schema.messages import Failure, Message, Turn
from schema.sessions import Session
from schema.setup_requests import SetupRequest
from schema.tools import PlanItem, ToolCall
from schema.waits import Approval, BrowserCall, QuestionSet, present_wait
from services.waits import Waiting


@strawberry.interface(description="Something that happened in a session. More kinds will be added.")
class SessionEvent:
    rendered: strawberry.Private[dict[object, bytes]]  # by selection, for all who share one
    session_id: strawberry.ID = described("The session.")
    seq: int = described("A stored event's place in the log. Others repeat the last stored one's.")
    emitted_at: datetime = described("When it happened.")


@strawberry.interface(description="An event in the log. Each arrives once, with the next `seq`.")
class StoredEvent(SessionEvent):
    pass


@strawberry.type(description="A message is new or has changed. Upsert it, and drop its draft.")
class MessageStored(StoredEvent):
    message: Message = described("The message. In a replay, as it is now.")


@strawberry.type(description="Messages have left the queue or the transcript.")
class MessagesRemoved(StoredEvent):
    message_ids: list[strawberry.ID] = described("The messages to drop.")


@strawberry.type(description="A turn has started, or been resumed. Drop every draft.")
class TurnStarted(StoredEvent):
    turn: Turn = described("The turn. In a replay, as it is now.")


@strawberry.type(description="A turn has ended. Drop every draft.")
class TurnEnded(StoredEvent):
    turn: Turn = described("The turn, with its outcome.")
    session: Session = described("The session afterwards.")


@strawberry.type(description="The session's title, phase, queue or another field has changed.")
class SessionChanged(StoredEvent):
    session: Session = described("The session afterwards.")


@strawberry.type(description="Something worth showing that is not a message, such as a retry.")
class Notice(StoredEvent):
    code: str = described("Stable, such as PROVIDER_RETRY, COMPACTING or POSSIBLE_INJECTION.")
    text: str = described("The same in words.")
    # Not `messageId`: beside the non-null one of a delta, GraphQL would refuse the selection.
    about_message_id: strawberry.ID | None = described("The message that it is about, if any.")


@strawberry.type(description="A tool call is new or has changed. Its message was stored before.")
class ToolCallChanged(StoredEvent):
    tool_call: ToolCall = described("The call. In a replay, as it is now.")


@strawberry.type(description="An approval has been opened or settled.")
class ApprovalChanged(StoredEvent):
    approval: Approval = described("The approval. In a replay, as it is now.")


@strawberry.type(description="Questions have been asked, answered or dismissed.")
class QuestionSetChanged(StoredEvent):
    question_set: QuestionSet = described("The questions. In a replay, as they are now.")


@strawberry.type(description="A card that asks for keys or connections has been opened or settled.")
class SetupRequestChanged(StoredEvent):
    setup_request: SetupRequest = described("The card. In a replay, as it is now.")


@strawberry.type(description="A call of a browser tool has been opened or settled.")
class BrowserCallChanged(StoredEvent):
    browser_call: BrowserCall = described("The call. In a replay, as it is now.")


@strawberry.type(description="The agent has changed its to-do list.")
class PlanChanged(StoredEvent):
    plan: list[PlanItem] = described("The whole list. In a replay, as it is now.")


@strawberry.type(description="The agent has started a run of a routine.")
class RunLaunched(StoredEvent):
    run_id: strawberry.ID = described("The run. `run` reads it, for those who may see it.")
    tool_call_id: strawberry.ID = described("The call that started it.")


@strawberry.type(description="A compaction has ended. A `COMPACTING` notice says that one began.")
class CompactionFinished(StoredEvent):
    outcome: CompactionOutcome = described("How it ended.")
    automatic: bool = described("True within a turn, and false for `compactSession`.")
    error: Failure | None = described("Why it failed.")
    session: Session = described("The session afterwards, with its `summary`.")


strawberry.enum(DraftAction, description="What was done to a session's draft of object types.")


@strawberry.type(description="The draft of object types has changed. `schemaDraft` reads it.")
class SchemaDraftChanged(StoredEvent):
    action: DraftAction = described("What was done. After PUBLISH or DISCARD there is no draft.")
    type_key: str | None = described("The type concerned. Null for PUBLISH and DISCARD.")
    sample_key: str | None = described("The sample record concerned, if any.")


@strawberry.type
class _Delta:
    message_id: strawberry.ID = described("The id that the message will be stored under.")
    text: str = described("What to append to the draft.")
    reset: bool = described("If true, first drop this message's whole draft, reasoning included.")


@strawberry.type(description="More of the answer being written. Deltas may be merged.")
class TextDelta(_Delta, SessionEvent):
    pass


@strawberry.type(description="More of the model's thinking. Deltas may be merged.")
class ReasoningDelta(_Delta, SessionEvent):
    pass


@strawberry.type(description="The replay is over, and what follows is live.")
class UpToDate(SessionEvent):
    session: Session = described("The session's current state.")


EVENT_TYPES = (
    MessageStored,
    MessagesRemoved,
    TurnStarted,
    TurnEnded,
    SessionChanged,
    Notice,
    ToolCallChanged,
    ApprovalChanged,
    QuestionSetChanged,
    SetupRequestChanged,
    BrowserCallChanged,
    PlanChanged,
    RunLaunched,
    CompactionFinished,
    SchemaDraftChanged,
    TextDelta,
    ReasoningDelta,
    UpToDate,
)


def present(batch: list[plain.LiveEvent]) -> list[SessionEvent]:
    for item in batch:
        if item.view is None:
            item.view = _present(item)
    return [item.view for item in batch]


def _present(item: plain.LiveEvent) -> SessionEvent:
    if isinstance(item, plain.Delta):
        return (TextDelta if item.channel == "text" else ReasoningDelta)(
            rendered={},
            session_id=strawberry.ID(item.session_id),
            seq=item.seq,
            emitted_at=item.emitted_at,
            message_id=strawberry.ID(item.message_id),
            text=item.text,
            reset=item.reset,
        )
    if isinstance(item, plain.Stored):
        return _present_stored(item.event, item.changes)
    session = Session.of(item.session)
    return UpToDate(
        rendered={}, session_id=session.id, seq=session.seq, emitted_at=now(), session=session
    )


def _present_stored(event: plain.Event, changes: plain.Changes) -> StoredEvent:
    subject = event.subject_id or ""
    common: dict[str, Any] = {
        "rendered": {},
        "session_id": event.session_id,
        "seq": event.seq,
        "emitted_at": event.emitted_at,
    }
    match event.type:
        case EventType.MESSAGE:
            message = changes.messages[subject]
            if message.removed_at:
                return MessagesRemoved(**common, message_ids=[strawberry.ID(message.id)])
            return MessageStored(**common, message=Message.of(message))
        case EventType.REMOVAL:
            assert event.detail is not None
            ids = event.detail["ids"].split()
            return MessagesRemoved(**common, message_ids=[*map(strawberry.ID, ids)])
        case EventType.TURN_STARTED:
            return TurnStarted(**common, turn=Turn.of(changes.turns[subject]))
        case EventType.TURN_ENDED:
            turn = Turn.of(changes.turns[subject])
            return TurnEnded(**common, turn=turn, session=Session.of(changes.session))
        case EventType.SESSION:
            return SessionChanged(**common, session=Session.of(changes.session))
        case EventType.NOTICE:
            assert event.detail is not None
            code, text = event.detail["code"], event.detail["text"]
            message_id = strawberry.ID(subject) if subject else None
            return Notice(**common, code=code, text=text, about_message_id=message_id)
        case EventType.TOOL_CALL:
            call = changes.calls[subject]
            if call.message_id in changes.removed_ids:
                return MessagesRemoved(**common, message_ids=[strawberry.ID(call.message_id)])
            return ToolCallChanged(**common, tool_call=ToolCall.of(call))
        case EventType.PLAN:
            return PlanChanged(**common, plan=PlanItem.of(changes.session.plan))
        case EventType.RUN:
            assert event.detail is not None
            run_id = strawberry.ID(event.detail["run"])
            return RunLaunched(**common, run_id=run_id, tool_call_id=strawberry.ID(subject))
        case EventType.COMPACTION:
            assert event.detail is not None
            detail, error = event.detail, None
            if "code" in detail:
                retryable = detail["retryable"] == "True"
                error = Failure(code=detail["code"], message=detail["text"], retryable=retryable)
            return CompactionFinished(
                **common,
                outcome=CompactionOutcome(detail["outcome"]),
                automatic=detail["automatic"] == "True",
                error=error,
                session=Session.of(changes.session),
            )
        case EventType.SCHEMA_DRAFT:
            assert event.detail is not None
            return SchemaDraftChanged(
                **common,
                action=DraftAction(event.detail["action"]),
                type_key=event.detail.get("type"),
                sample_key=event.detail.get("sample"),
            )
        case EventType.WAIT:
            wait = changes.waits[subject]
            shown = present_wait(Waiting(wait, changes.calls[wait.call_id]))
            if isinstance(shown, Approval):
                return ApprovalChanged(**common, approval=shown)
            if isinstance(shown, QuestionSet):
                return QuestionSetChanged(**common, question_set=shown)
            if isinstance(shown, SetupRequest):
                return SetupRequestChanged(**common, setup_request=shown)
            return BrowserCallChanged(**common, browser_call=shown)
