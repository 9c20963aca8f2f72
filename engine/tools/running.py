"""Runs a turn's started calls together, storing each result as it comes."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import structlog

from engine.claim import Claim, Interrupted
from engine.tools.base import (
    UNEXPECTED,
    Handler,
    Invocation,
    NoAnswer,
    Outcome,
    Prepared,
    Toolkit,
    tool_named,
)
from engine.tools.redaction import redacted
from infra.disk import lacked_room
from infra.log_safety import traceback_of
from models.tools import ToolCall, ToolCallState, ToolRisk
from services.errors import disk_full
from services.subjects.pinning import pin_if_touched
from services.tools.descriptors import Group, Tool
from services.turns.calls import UNKNOWN_OUTCOME, finish_call
from services.turns.edit import Edit
from services.turns.setup import Setup
from services.turns.steps import after_calls

log = structlog.get_logger()

ROUTINE_GRACE_SECONDS = 1.0  # well within the time that a stop gives a turn's owner

_Running = dict[asyncio.Task[Outcome], ToolCall]


class ToolRunner:
    def __init__(self, handlers: Mapping[str, Handler], kits: Sequence[Toolkit]) -> None:
        self._handlers = handlers  # by group, for the tools that are in no toolkit
        self._kits = {kit.name: kit for kit in kits}

    async def prepare(self, setup: Setup, tool: Tool, arguments: Any) -> Prepared:
        if tool.kit is None or setup.scene is None:
            return Prepared()
        return await self._kits[tool.kit].prepare(setup.scene, tool, arguments)

    async def run(self, claim: Claim, calls: list[ToolCall], setup: Setup) -> None:
        """Returns early if interrupted, with the unfinished calls still marked as running."""
        session, running = claim.state.session, _Running()
        try:
            with suppress(Interrupted):
                async with claim.interruptible(finish_first=_has_writes(calls)):
                    await claim.confirmed()
                for call in calls:
                    tool, run = tool_named(setup, call.name), claim.state.run or setup.parents_run
                    assert tool is not None and setup.scene is not None
                    invocation = Invocation(
                        tool,
                        call,
                        session,
                        setup.member,
                        run,
                        claim.ctx,
                        setup.models[0],
                        setup.scene,
                    )
                    running[asyncio.create_task(self._watched(invocation))] = call
                while running:
                    async with claim.interruptible(finish_first=_has_writes([*running.values()])):
                        await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                    await _store_finished(claim, running, setup)
            if claim.stopping:
                await _await_run_ids(running, setup)
            await _store_finished(claim, running, setup)
        finally:
            for task in running:
                task.cancel()

    async def _watched(self, invocation: Invocation) -> Outcome:
        monitor, tool = invocation.ctx.monitor, invocation.tool
        span, state = monitor.tool_began(invocation.call), ToolCallState.CANCELLED
        try:
            outcome = await self._invoke(invocation)
            state = outcome.state
            return outcome
        finally:
            monitor.tool_ended(tool.kit or tool.group, state, span)

    async def _invoke(self, invocation: Invocation) -> Outcome:
        """Whatever goes wrong becomes the call's result."""
        tool = invocation.tool
        handler = self._kits[tool.kit].run if tool.kit else self._handlers[tool.group]
        try:
            async with asyncio.timeout(tool.timeout_seconds):
                return await redacted(invocation, handler)
        except TimeoutError:
            reason = f"The tool did not answer within {tool.timeout_seconds} seconds."
        except NoAnswer as error:
            reason = str(error)
        except Exception as error:
            if lacked_room(error):
                log.warning("a tool found the disk full")
                reason = disk_full().message
            else:
                log.error("a tool failed unexpectedly", exception=traceback_of(error))
                reason = UNEXPECTED
        if tool.risk == ToolRisk.READ:
            return Outcome(reason, ToolCallState.FAILED)
        return Outcome(f"{reason} {UNKNOWN_OUTCOME}", ToolCallState.UNKNOWN)


def _has_writes(calls: list[ToolCall]) -> bool:
    return any(call.risk != ToolRisk.READ for call in calls)


async def _await_run_ids(running: _Running, setup: Setup) -> None:
    """A run outlives the stop, and queueing it takes a moment, so its id is worth waiting for."""
    routines = {tool.name for tool in setup.tools.values() if tool.group == Group.ROUTINE}
    starting = [task for task, call in running.items() if call.name in routines]
    for task in running.keys() - starting:
        task.cancel()
    if starting:
        await asyncio.wait(starting, timeout=ROUTINE_GRACE_SECONDS)


async def _store_finished(claim: Claim, running: _Running, setup: Setup) -> None:
    done = [task for task in running if task.done() and not task.cancelled()]
    finished = [(running.pop(task).id, task.result()) for task in done]

    def store(edit: Edit) -> None:
        for call_id, outcome in finished:
            if call := edit.calls.get(call_id):  # else this is a repeat of a commit that landed
                finish_call(edit, call, outcome.state, outcome.result)
                pin_if_touched(edit, edit.changes.calls[call_id])
                edit.change_turn().lost_attempts = 0
                if outcome.effect:
                    outcome.effect(edit)
        after_calls(edit, setup.config)

    if finished:
        await claim.commit(store)
