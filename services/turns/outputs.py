"""What becomes of a run's final answer: accepted, sent back or failed. Pure, like `advance`."""

from dataclasses import dataclass
from typing import Any

from models.agents import Config
from models.base import new_id
from models.messages import Message, MessageRole
from models.parts import TextPart
from models.turns import Failure, TurnOutcome
from services.turns.advance import end_turn
from services.turns.edit import Edit, State
from services.turns.steps import after_answer, reads_on

MAX_CORRECTIONS = 2
MAX_CRITIQUES = 2


@dataclass(frozen=True, slots=True)
class Output:
    value: Any
    problem: str | None = None  # why it does not fit the output schema


def is_reviewed(state: Edit | State, config: Config) -> bool:
    """Whether the critic has a say. A run that awaits someone has not given its final answer."""
    run = state.run
    return bool(config.critic and run and run.critiques < MAX_CRITIQUES and not state.waits)


def after_run_answer(edit: Edit, config: Config, output: Output) -> None:
    """If the critic is to review it, the turn stays open with the answer as its last message."""
    assert edit.turn is not None
    run = edit.change_run()
    run.output = output.value
    if edit.waits or edit.turn.stop_requested_at or reads_on(edit, config):
        after_answer(edit, config)
    elif output.problem and run.corrections < MAX_CORRECTIONS:
        run.corrections += 1
        _send_back(
            edit,
            f"Your answer does not fit the output schema: {output.problem}\n"
            "Answer again, with only the JSON.",
        )
    elif output.problem:
        reason = f"The answer does not fit `outputSchema`: {output.problem}"
        end_turn(edit, TurnOutcome.FAILED, Failure("OUTPUT_INVALID", reason, retryable=False))
    elif not is_reviewed(edit, config):
        after_answer(edit, config)


def after_review(edit: Edit, config: Config, objection: str | None) -> None:
    assert edit.turn is not None
    if objection is None or edit.turn.stop_requested_at:
        after_answer(edit, config)
    else:
        edit.change_run().critiques += 1
        edit.change_turn().lost_attempts = 0
        _send_back(edit, objection)


def _send_back(edit: Edit, text: str) -> None:
    message = Message(
        id=new_id("msg"),
        workspace_id=edit.session.workspace_id,
        session_id=edit.session.id,
        turn_id=edit.session.current_turn_id,
        role=MessageRole.SYSTEM,
        parts=[TextPart(text)],
        created_at=edit.now,
    )
    edit.append(edit.store(message))
    edit.drop_draft()
