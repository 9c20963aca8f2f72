"""Runs one attempt of a turn: calls in hand first, then a step, until a commit ends it."""

from contextlib import suppress

import structlog

from engine.claim import Claim, Fenced, patiently
from engine.compaction import TurnFolder
from engine.inputs import Input
from engine.limits import critic_models, obstacle
from engine.outputs import objection_in, read_output, review_prompt
from engine.steps import Attempt, Steps
from engine.tools.dispatch import check_calls, dispatch, start_approved
from engine.tools.running import ToolRunner
from infra.database import DatabaseUnavailable
from models.messages import FinishReason, MessageRole
from models.parts import text_of
from models.tools import ToolCall, ToolCallState
from models.turns import Failure, TurnOutcome
from services.turns.advance import end_turn, hand_over
from services.turns.calls import calls_in_hand
from services.turns.edit import Edit
from services.turns.outputs import Output, after_review, after_run_answer, is_reviewed
from services.turns.setup import Setup, Setups
from services.turns.steps import after_answer, after_calls, count_step, store_step

log = structlog.get_logger()


class TurnLoop:
    def __init__(self, setups: Setups, steps: Steps, tools: ToolRunner) -> None:
        self._setups = setups
        self._steps = steps
        self._tools = tools

    async def read_ahead(self, edit: Edit) -> Setup | None:
        try:
            return await self._setups.read_ahead(edit)
        except DatabaseUnavailable:
            return None

    async def run(self, claim: Claim) -> None:
        with suppress(Fenced):
            try:
                # An earlier attempt may have been about to park, or to read the queue.
                if claim.state.waits or claim.state.queued:
                    await self._resume_calls(claim)
                folder = TurnFolder(claim, self._steps)
                while True:
                    await self._go_on(claim, folder)
            except Fenced:
                raise
            except Exception:
                log.exception("a turn failed unexpectedly", turn_id=claim.turn.id)
                reason = f"Something went wrong. The server's log has it under {claim.turn.id}."
                await _fail(claim, Failure("INTERNAL", reason, retryable=True))

    async def _go_on(self, claim: Claim, folder: TurnFolder) -> None:
        if claim.stopping:
            await claim.commit(lambda edit: end_turn(edit, TurnOutcome.CANCELLED))
        elif claim.leaving:
            await claim.commit(hand_over)
        elif calls_in_hand(claim.state):
            await self._resume_calls(claim)
        else:
            await self._step(claim, folder)

    async def _resume_calls(self, claim: Claim) -> None:
        """Those that have been approved, and reads that an earlier attempt left unfinished."""
        setup = await self._setup(claim, transcript=False)

        def start(edit: Edit) -> None:
            if setup.denial or (edit.turn and edit.turn.stop_requested_at):
                end_turn(edit, TurnOutcome.FAILED, setup.denial)
            else:
                start_approved(edit, setup)
                after_calls(edit, setup.config)

        await claim.commit(start)
        await self._tools.run(claim, _running(claim), setup)

    async def _step(self, claim: Claim, folder: TurnFolder) -> None:
        setup = await self._setup(claim, transcript=True)
        if _awaits_review(claim, setup):
            await self._review(claim, setup)
            return
        if failure := await obstacle(claim.ctx.catalog, setup, claim.state.run or claim.turn):
            await _fail(claim, failure)
        if (given := await folder.prepare(setup)) is None:
            return
        attempt = await self._steps.run(claim, setup.models, given.prompt)
        if await folder.must_repeat(given, attempt):
            return
        if any(part.type == "tool_call" for part in attempt.parts):
            await self._call_tools(claim, attempt, given)
        else:
            output = None
            if claim.state.run and (setup.config.output_schema or setup.config.critic):
                output = await read_output(setup.config, text_of(attempt.parts))

            def conclude(edit: Edit) -> None:
                _conclude(edit, attempt, setup, output)
                given.keep(edit, attempt)

            await claim.commit(conclude)

    async def _review(self, claim: Claim, setup: Setup) -> None:
        """Not a step: an answer that used the last of a limit is still reviewed."""
        assert claim.state.run is not None
        models = critic_models(claim.ctx.catalog, setup)
        prompt = review_prompt(setup.config, claim.state.run)
        verdict = await self._steps.run(claim, models, prompt, aside=True)

        def decide(edit: Edit) -> None:
            verdict.record(edit)
            if error := verdict.error:
                reason = f"The critic failed: {error.message}"
                end_turn(edit, TurnOutcome.FAILED, Failure(error.code, reason, error.retryable))
            elif verdict.finish == FinishReason.INTERRUPTED:
                hand_over(edit)  # which ends the turn if it was stopped
            else:
                after_review(edit, setup.config, objection_in(text_of(verdict.parts)))

        await claim.commit(decide)

    async def _call_tools(self, claim: Claim, attempt: Attempt, given: Input) -> None:
        setup = await self._setup(claim, transcript=False)  # the model may have taken minutes
        checked = await check_calls(attempt.parts, attempt.finish, setup, self._tools)

        def store(edit: Edit) -> None:
            message = attempt.store(edit)
            assert message is not None and edit.turn is not None
            given.keep(edit, attempt)
            count_step(edit)
            dispatch(edit, message, checked, setup)
            if setup.denial or edit.turn.stop_requested_at:
                end_turn(edit, TurnOutcome.FAILED, setup.denial)
            else:
                after_calls(edit, setup.config)

        await claim.commit(store)
        await self._tools.run(claim, _running(claim), setup)

    async def _setup(self, claim: Claim, *, transcript: bool) -> Setup:
        session, ahead, claim.ahead = claim.state.session, claim.ahead, None
        if ahead and (setup := await ahead):
            return setup
        return await patiently(
            lambda: self._setups.read(session, claim.turn, claim.state.run, transcript=transcript)
        )


def _running(claim: Claim) -> list[ToolCall]:
    return [call for call in calls_in_hand(claim.state) if call.state == ToolCallState.RUNNING]


def _awaits_review(claim: Claim, setup: Setup) -> bool:
    """Read from what is stored, so that a new owner reviews the answer and does not rewrite it."""
    if setup.denial or not (claim.turn.steps and is_reviewed(claim.state, setup.config)):
        return False
    return any(
        last.role == MessageRole.ASSISTANT and not last.calls for last in setup.transcript[-1:]
    )


def _conclude(edit: Edit, attempt: Attempt, setup: Setup, output: Output | None) -> None:
    """For a step that made no calls. `output` is given in a run whose answer is checked."""
    assert edit.turn is not None
    if error := attempt.error:
        attempt.store(edit)
        end_turn(edit, TurnOutcome.FAILED, Failure(error.code, error.message, error.retryable))
    elif attempt.finish == FinishReason.INTERRUPTED and edit.turn.stop_requested_at is None:
        attempt.record(edit)  # this process is leaving, and the next owner writes the step again
        hand_over(edit)
    elif output:
        attempt.record(edit)  # and even an empty answer is stored, since it is what is judged
        store_step(edit, attempt.message_id, attempt.parts, attempt.model, attempt.finish)
        count_step(edit)
        after_run_answer(edit, setup.config, output)
    else:
        attempt.store(edit)
        count_step(edit)
        after_answer(edit, setup.config)


async def _fail(claim: Claim, failure: Failure) -> None:
    await claim.commit(lambda edit: end_turn(edit, TurnOutcome.FAILED, failure))
