"""A scripted stand-in for the OpenAI and Anthropic APIs, which refuses what they refuse."""

from tests.support.model_server.server import API_KEY, DEFAULT_MODEL, ModelServer, Request, check
from tests.support.model_server.steps import (
    DEFAULT_ANSWER,
    Call,
    Cut,
    Finish,
    Gate,
    NoUsage,
    Pause,
    Raw,
    Refuse,
    StreamError,
    Think,
    Tokens,
)

__all__ = [
    "API_KEY",
    "DEFAULT_ANSWER",
    "DEFAULT_MODEL",
    "Call",
    "Cut",
    "Finish",
    "Gate",
    "ModelServer",
    "NoUsage",
    "Pause",
    "Raw",
    "Refuse",
    "Request",
    "StreamError",
    "Think",
    "Tokens",
    "check",
]
