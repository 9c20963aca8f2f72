"""Is told what happens, and makes counts, spans and log lines of it. It is told no content."""

import asyncio
from collections.abc import Iterable
from time import monotonic
from typing import TYPE_CHECKING

import structlog

from infra.tags import origin, tag, tags
from models.messages import FinishReason
from models.sessions import Session
from models.tokens import Usage
from models.tools import ToolCall, ToolCallState
from models.turns import Turn
from services.monitoring import spans
from services.monitoring.counts import INTERRUPTED, OK, Counts
from services.turns.edit import Edit

if TYPE_CHECKING:
    from infra.otlp import Span, Tracer

log = structlog.get_logger()

LAG_SECONDS = 0.5


class Monitor:
    def __init__(
        self, tracer: "Tracer | None" = None, models: Iterable[str] = (), *, verbose: bool = False
    ) -> None:
        self.counts = Counts({_provider_of(model) for model in models})
        self.tracer = tracer
        self.verbose = verbose  # even a line that is filtered out costs microseconds
        self._attempts: dict[tuple[str, int], Span] = {}

    async def watch_loop(self) -> None:
        while True:
            due = monotonic() + LAG_SECONDS
            await asyncio.sleep(LAG_SECONDS)
            self.counts.loop_lag_seconds.observe(max(0, monotonic() - due))

    def operation_ended(self, kind: str, code: str, span: "Span | None" = None) -> None:
        self.counts.operations.of[kind, code] += 1
        if self.verbose:
            log.debug("an operation ended", type=kind, code=code)
        if span:
            span.note({}, None if code == OK else code)
            span.end()

    def attempt_began(self, session: Session, turn: Turn) -> None:
        """Call it in the attempt's own task."""
        tags.set(origin() | _ids(session, turn, session.run_id))
        if self.tracer:
            self._attempts[turn.id, turn.attempt] = spans.turn(self.tracer, session, turn)

    def attempt_ended(self, turn: Turn) -> None:
        if span := self._attempts.pop((turn.id, turn.attempt), None):
            span.end()

    def committed(self, edit: Edit) -> None:
        """Only the process that made a commit hears of it, so each ending counts once."""
        before = edit.before.turn
        if before and (turn := edit.changes.turns.get(before.id)):
            if turn.lost_attempts > before.lost_attempts:
                self.counts.recovered_turns.of[()] += 1
            if turn.ended_at:
                self._turn_ended(edit, turn, (turn.ended_at - turn.created_at).total_seconds())
        for run in edit.runs.values():
            if run.ended_at:
                self.counts.runs.of[(run.status,)] += 1

    def _turn_ended(self, edit: Edit, turn: Turn, seconds: float) -> None:
        code = turn.error.code if turn.error else OK
        self.counts.turns.of[turn.outcome, code] += 1
        self.counts.turn_seconds.observe(max(0, seconds))  # by two machines' clocks
        if turn.error or self.verbose:
            ids = _ids(edit.session, turn, edit.before.session.run_id)
            say = log.warning if turn.error else log.debug
            say("a turn ended", outcome=str(turn.outcome), code=code, **ids)
        if span := self._attempts.get((turn.id, turn.attempt)):
            spans.turn_ended(span, turn)

    def model_called(
        self,
        model: str,
        usage: Usage,
        finish: str,
        error: str | None,
        seconds: float,
        first_seconds: float | None,
    ) -> None:
        counts, provider = self.counts, _provider_of(model)
        code = error or (INTERRUPTED if finish == FinishReason.INTERRUPTED else OK)
        counts.model_calls.of[provider, code] += 1
        counts.tokens.of[provider, "input"] += usage.input_tokens
        counts.tokens.of[provider, "output"] += usage.output_tokens
        if first_seconds is not None:
            counts.first_token_seconds.observe(first_seconds)
        if error:
            log.warning("a model call failed", model=model, code=error)
        if self.tracer:
            session_id = tags.get().get("session_id")
            spans.model_call(self.tracer, model, session_id, usage, finish, error, seconds)

    def tool_began(self, call: ToolCall) -> "Span | None":
        """Call it in the call's own task."""
        tag(call_id=call.id)
        return spans.tool_call(self.tracer, call) if self.tracer else None

    def tool_ended(self, toolkit: str, state: ToolCallState, span: "Span | None") -> None:
        self.counts.tool_calls.of[toolkit, state] += 1
        if self.verbose:
            log.debug("a tool call ended", toolkit=toolkit, state=state.value)
        if span:
            span.note({}, None if state == ToolCallState.SUCCEEDED else state)
            span.end()


def _provider_of(model: str) -> str:
    """A model's name is the client's choice, so only this is a label."""
    return model.partition(":")[0]


def _ids(session: Session, turn: Turn, run_id: str | None) -> dict[str, str]:
    ids = {"session_id": session.id, "turn_id": turn.id}
    return ids | {"run_id": run_id} if run_id else ids
