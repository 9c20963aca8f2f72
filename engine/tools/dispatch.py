"""Decides what becomes of each call that a model makes: refused, put to a person, or started."""

from dataclasses import dataclass, field
from typing import Any

import structlog

from engine.claim import patiently
from engine.tools.base import UNEXPECTED, Prepared, tool_named
from engine.tools.running import ToolRunner
from infra.text import parse_storable_json
from models.messages import FinishReason, Message
from models.parts import Part, ToolCallPart
from models.tools import ToolCall, ToolCallState
from models.waits import WaitKind
from services.errors import Refusal
from services.tools.built_in import ASK_QUESTIONS
from services.tools.descriptors import Group, Tool
from services.tools.grants import may_use
from services.tools.questions import repeated_id
from services.tools.schemas import argument_problem
from services.turns.calls import calls_in_hand, drop_call, finish_call, open_wait, start_call
from services.turns.children import orchestrate
from services.turns.edit import Edit
from services.turns.setup import Setup

log = structlog.get_logger()

MAX_CALLS_A_STEP = 64
NOT_AVAILABLE = "There is no such tool, or it is no longer granted. Use only the tools on offer."
_CUT_OFF = "The call was cut off by the output limit, and did not run. Make it shorter."


@dataclass(frozen=True, slots=True)
class Checked:
    part: ToolCallPart
    arguments: Any
    problem: str | None
    prepared: Prepared = field(default_factory=Prepared)


async def check_calls(
    parts: list[Part], finish: FinishReason, setup: Setup, runner: ToolRunner
) -> list[Checked]:
    asked = [part for part in parts if part.type == "tool_call"]
    checked = []
    for index, part in enumerate(asked):
        cut_off = finish == FinishReason.LENGTH and part is asked[-1]
        try:
            arguments = parse_storable_json(part.arguments.strip() or ("" if cut_off else "{}"))
        except ValueError as error:
            problem = _CUT_OFF if cut_off else f"The arguments are not valid JSON: {error}"
            checked.append(Checked(part, None, problem))
            continue
        if fault := await _problem(index, part.name, arguments, setup):
            checked.append(Checked(part, arguments, fault))
        else:
            checked.append(await _prepared(part, arguments, setup, runner))
    return checked


async def _prepared(
    part: ToolCallPart, arguments: Any, setup: Setup, runner: ToolRunner
) -> Checked:
    tool = tool_named(setup, part.name)
    assert tool is not None
    try:
        prepared = await patiently(lambda: runner.prepare(setup, tool, arguments))
    except Refusal as refusal:
        return Checked(part, arguments, refusal.message)
    except Exception:
        log.exception("a tool failed unexpectedly", call_id=part.call_id)
        return Checked(part, arguments, f"{UNEXPECTED} Nothing was done.")
    return Checked(part, arguments, None, prepared)


async def _problem(index: int, name: str, arguments: Any, setup: Setup) -> str | None:
    if index >= MAX_CALLS_A_STEP:
        return f"A step can make {MAX_CALLS_A_STEP} calls, so this one did not run."
    if (tool := tool_named(setup, name)) is None:
        return NOT_AVAILABLE
    if not may_use(setup.session, tool):
        return "A sub-agent cannot use this tool. Say in your report what is needed."
    problem = await argument_problem(tool.input_schema, arguments)
    if problem is None and tool is ASK_QUESTIONS:
        problem = repeated_id(arguments)
    return problem and f"The arguments do not fit the tool's schema: {problem}"


def dispatch(edit: Edit, message: Message, checked: list[Checked], setup: Setup) -> None:
    """If the turn is about to end, the calls stay pending, and its end cancels them."""
    assert edit.turn is not None
    for each in checked:
        call = ToolCall(
            id=each.part.call_id,
            workspace_id=message.workspace_id,
            session_id=message.session_id,
            turn_id=edit.turn.id,
            message_id=message.id,
            definition_id=edit.session.definition_id,
            name=each.part.name[:200],
            arguments=each.arguments,
        )
        message.calls = [*message.calls, call := edit.change_call(call)]
        if each.problem:
            finish_call(edit, call, ToolCallState.FAILED, each.problem)
        elif each.prepared.result is not None:
            finish_call(edit, call, ToolCallState.SUCCEEDED, each.prepared.result)
        elif not (edit.turn.stop_requested_at or setup.denial):
            tool = tool_named(setup, call.name)
            assert tool is not None
            mode = setup.parents_mode or edit.session.approval_mode
            among_others, preview = edit.session.has_others_words, each.prepared.preview
            if each.prepared.asks or setup.grants.asks(tool, mode, among_others=among_others):
                timeout = setup.config.approval_timeout
                open_wait(edit, call, tool, WaitKind.APPROVAL, timeout, preview)
            else:
                _begin(edit, call, tool, setup, preview)


def start_approved(edit: Edit, setup: Setup) -> None:
    """An approval does not outlive the grant."""
    for call in calls_in_hand(edit):
        tool = tool_named(setup, call.name)
        # Only a call that others answer has no risk, and a name may have changed hands since.
        if tool is None or (tool.waits_for is None) == (call.risk is None):
            drop_call(edit, call, ToolCallState.FAILED, NOT_AVAILABLE)
        elif call.state == ToolCallState.PENDING:
            _begin(edit, call, tool, setup)


def _begin(edit: Edit, call: ToolCall, tool: Tool, setup: Setup, preview: Any = None) -> None:
    if tool.group == Group.ORCHESTRATION:
        orchestrate(edit, call, tool)
    elif tool.waits_for:
        open_wait(edit, call, tool, tool.waits_for, setup.config.approval_timeout, preview)
    else:
        start_call(edit, call, tool)
