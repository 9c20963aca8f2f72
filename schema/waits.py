"""What a session waits for: approvals, answers to questions, and a browser's results."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

import strawberry
from strawberry.scalars import JSON

from models.waits import WaitKind, WaitState
from schema.common import Node
from schema.context import Info
from schema.fields import about, described, mostly_plain, optional
from schema.setup_requests import SetupRequest
from schema.waiting import Awaited, awaited_fields
from services.tools.questions import questions_of
from services.waits import Waiting


@strawberry.enum(
    description="EXPIRED counts as a rejection. CLOSED means that the turn was stopped, or "
    "that its person may no longer ask."
)
class ApprovalState(StrEnum):
    OPEN = "OPEN"
    APPROVED = "APPROVED"
    REJECTED = "REJECTED"
    EXPIRED = "EXPIRED"
    CLOSED = "CLOSED"


@strawberry.enum(description="CLOSED means that the person wrote on. Only those of a run expire.")
class QuestionSetState(StrEnum):
    OPEN = "OPEN"
    ANSWERED = "ANSWERED"
    EXPIRED = "EXPIRED"
    CLOSED = "CLOSED"


@strawberry.enum(description="CLOSED means that the person wrote again, or stopped the turn.")
class BrowserCallState(StrEnum):
    OPEN = "OPEN"
    ANSWERED = "ANSWERED"
    FAILED = "FAILED"
    EXPIRED = "EXPIRED"
    CLOSED = "CLOSED"


@strawberry.type(description="A request for leave to run a tool call.")
class Approval(Awaited, Node):
    state: ApprovalState = described("The first decision stands.")
    reason: str | None = described("Why it was rejected, if a reason was given.")
    expires_at: datetime = described("When it is rejected by itself.")

    @mostly_plain(
        "What would run, with any edits of the decider's. They always see it; for others it is "
        "null under `hideToolDetails`.",
        lambda approval, ctx: approval.tool_call.in_the_open(ctx, approval.to_run()),
    )
    async def arguments(self, info: Info) -> JSON | None:
        return self.to_run() if await self.is_shown(info) else None

    @mostly_plain(
        "What the call would do, for a tool whose arguments do not say it all. It is hidden as "
        "`arguments` is.",
        lambda approval, ctx: approval.tool_call.in_the_open(ctx, approval.row.preview),
    )
    async def preview(self, info: Info) -> JSON | None:
        return JSON(self.row.preview) if await self.is_shown(info) else None

    async def is_shown(self, info: Info) -> bool:
        decides = self.row.decider_id in (None, info.context.caller.member_id)
        return decides or not await self.tool_call.is_hidden(info)

    def to_run(self) -> JSON:
        edited = self.row.state == WaitState.APPROVED and self.row.response is not None
        return JSON(self.row.response if edited else self.tool_call.row.arguments)

    @staticmethod
    def of(waiting: Waiting) -> "Approval":
        wait = waiting.wait
        assert wait.expires_at is not None
        return Approval(
            **awaited_fields(waiting),
            state=ApprovalState(wait.state),
            reason=wait.response if wait.state == WaitState.REJECTED else None,
            expires_at=wait.expires_at,
        )


@strawberry.type(description="One of the answers on offer.")
class QuestionOption:
    id: str = described("What to answer with.")
    label: str = described("What to show.")


@strawberry.type(description="One question from the agent.")
class Question:
    id: str = described("Its key in `answers`.")
    text: str = described("What to show.")
    options: list[QuestionOption] = described("The answers on offer, if any.")
    multi_select: bool = described("Whether the answer is a list.")
    allow_free_text: bool = described("Whether one value may be the person's own text.")


@strawberry.type(description="The questions of one `ask_questions` call. The session stays idle.")
class QuestionSet(Awaited, Node):
    state: QuestionSetState = described("The first answer stands.")
    questions: list[Question] = described("In the order in which to ask them.")

    @staticmethod
    def of(waiting: Waiting) -> "QuestionSet":
        questions = [
            Question(
                id=question.id,
                text=question.text,
                options=[QuestionOption(id=each.id, label=each.label) for each in question.options],
                multi_select=question.multi_select,
                allow_free_text=question.takes_free_text,
            )
            for question in questions_of(waiting.call.arguments)
        ]
        state = QuestionSetState(waiting.wait.state)
        return QuestionSet(**awaited_fields(waiting), state=state, questions=questions)


@strawberry.type(description="A call of a tool that a client declared, for that client to run.")
class BrowserCall(Awaited, Node):
    state: BrowserCallState = described("The first result stands.")
    expires_at: datetime = described("When the agent stops waiting.")

    @strawberry.field(description="Whether this client should run it. Any other only shows it.")
    def is_for(self, client_id: Annotated[str, about("The asking client's `clientId`.")]) -> bool:
        return client_id == self.row.client_id

    @staticmethod
    def of(waiting: Waiting) -> "BrowserCall":
        wait = waiting.wait
        assert wait.expires_at is not None
        state = BrowserCallState(wait.state)
        return BrowserCall(**awaited_fields(waiting), state=state, expires_at=wait.expires_at)


def present_wait(waiting: Waiting) -> Approval | QuestionSet | SetupRequest | BrowserCall:
    match waiting.wait.kind:
        case WaitKind.APPROVAL:
            return Approval.of(waiting)
        case WaitKind.QUESTIONS:
            return QuestionSet.of(waiting)
        case WaitKind.SETUP:
            return SetupRequest.of(waiting)
        case _:
            return BrowserCall.of(waiting)


@strawberry.input(description="A decision. A later one changes nothing, and returns the first.")
class DecideApprovalInput:
    approval_id: strawberry.ID = described("The approval to decide.")
    approve: bool = described("Whether the call may run.")
    arguments: JSON | None = optional(
        "With an approval: what to run instead. Must fit the schema. Up to 1,000,000 bytes."
    )
    reason: str | None = optional("With a rejection: what the model is told, in 10,000 characters.")


@strawberry.type(description="An approval after a decision.")
class ApprovalPayload:
    approval: Approval = described("The approval as it is now.")


@strawberry.input(description="Answers. Later ones change nothing.")
class AnswerQuestionsInput:
    question_set_id: strawberry.ID = described("The questions to answer.")
    answers: JSON = described(
        "By question id: an option's id or your own text, or a list of them for a multi-select. "
        "Leave out what you do not answer; `{}` skips them all. "
        "A text can have 10,000 characters."
    )


@strawberry.type(description="Questions after an answer.")
class QuestionSetPayload:
    question_set: QuestionSet = described("The questions as they are now.")


@strawberry.input(description="What came of a browser call. Later results change nothing.")
class SubmitBrowserResultInput:
    browser_call_id: strawberry.ID = described("The call that was run.")
    client_id: str = described("The `clientId` that its tool was declared with.")
    result: JSON | None = optional("Its result, up to 1,000,000 bytes.")
    error: str | None = optional("Instead: why it failed, in up to 10,000 characters.")


@strawberry.type(description="A browser call after its result.")
class BrowserCallPayload:
    browser_call: BrowserCall = described("The call as it is now.")
