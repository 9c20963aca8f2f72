"""Fields that answer what a session waits for."""

import strawberry

from schema.context import Info, acting
from schema.fields import Input, or_none
from schema.waits import (
    AnswerQuestionsInput,
    Approval,
    ApprovalPayload,
    BrowserCall,
    BrowserCallPayload,
    DecideApprovalInput,
    QuestionSet,
    QuestionSetPayload,
    SubmitBrowserResultInput,
)
from services import waits


@strawberry.type
class WaitMutations:
    @strawberry.mutation(description="Approves or rejects a call. A step's last decision wakes it.")
    async def decide_approval(
        self, info: Info, input: Input[DecideApprovalInput]
    ) -> ApprovalPayload:
        arguments, reason = or_none(input.arguments), or_none(input.reason)
        decided = await waits.decide_approval(
            *acting(info), input.approval_id, input.approve, arguments, reason
        )
        return ApprovalPayload(approval=Approval.of(decided))

    @strawberry.mutation(description="Answers or skips questions, which starts a turn.")
    async def answer_questions(
        self, info: Info, input: Input[AnswerQuestionsInput]
    ) -> QuestionSetPayload:
        answered = await waits.answer_questions(*acting(info), input.question_set_id, input.answers)
        return QuestionSetPayload(question_set=QuestionSet.of(answered))

    @strawberry.mutation(description="Gives the result of a browser call, which wakes the session.")
    async def submit_browser_result(
        self, info: Info, input: Input[SubmitBrowserResultInput]
    ) -> BrowserCallPayload:
        result, error = or_none(input.result), or_none(input.error)
        answered = await waits.submit_browser_result(
            *acting(info), input.browser_call_id, input.client_id, result, error
        )
        return BrowserCallPayload(browser_call=BrowserCall.of(answered))
