"""The names of spans and their attributes. OpenTelemetry's for GenAI are not stable yet."""

from typing import TYPE_CHECKING

from models.sessions import Session
from models.tokens import Usage
from models.tools import ToolCall
from models.turns import Turn

if TYPE_CHECKING:
    from infra.otlp import Span, Tracer

_PROVIDERS = {"gemini": "gcp.gemini"}  # where the convention's name is not ours


def operation(tracer: "Tracer", kind: str, field: str | None, request_id: str | None) -> "Span":
    """Named by a field of the schema, since an operation's own name is the client's text."""
    attributes = {"graphql.operation.type": kind, "antiphon.request.id": request_id}
    return tracer.start(f"{kind} {field}" if field else kind, "SERVER", attributes).enter()


def turn(tracer: "Tracer", session: Session, turn: Turn) -> "Span":
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.conversation.id": session.id,
        "gen_ai.agent.id": session.definition_id,
        "antiphon.workspace.id": session.workspace_id,
        "antiphon.run.id": session.run_id,
        "antiphon.turn.id": turn.id,
        "antiphon.turn.attempt": turn.attempt,
    }
    return tracer.start("invoke_agent", "INTERNAL", attributes).enter()


def turn_ended(span: "Span", turn: Turn) -> None:
    span.note({"antiphon.turn.outcome": str(turn.outcome)}, turn.error.code if turn.error else None)


def model_call(
    tracer: "Tracer",
    model: str,
    session_id: str | None,
    usage: Usage,
    finish: str,
    error: str | None,
    seconds: float,
) -> None:
    provider, _, name = model.partition(":")
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
        "gen_ai.request.model": name,
        "gen_ai.conversation.id": session_id,
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
    }
    span = tracer.start(f"chat {name}", "CLIENT", attributes, seconds)
    span.note({"gen_ai.response.finish_reasons": None if error else [str(finish)]}, error)
    span.end()


def tool_call(tracer: "Tracer", call: ToolCall) -> "Span":
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.conversation.id": call.session_id,
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.call.id": call.id,
    }
    return tracer.start(f"execute_tool {call.name}", "INTERNAL", attributes).enter()
