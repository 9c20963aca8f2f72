"""`antiphon chat`: a terminal client that uses only the public API."""

import asyncio
import shlex
import sys

from cli.chat.api import Api, ApiError
from cli.chat.conversation import open_conversation
from cli.chat.screen import Screen, one_line
from cli.chat.talk import Talk
from cli.options import DEFAULT_URL, program
from infra.errors import StartupError


def chat(
    words: list[str], url: str, key: str, agent: str | None, session: str | None, model: str | None
) -> int:
    """Returns the exit status."""
    api, screen = Api(url, key), Screen()
    message = _message(words)
    with asyncio.Runner() as runner:
        try:
            conversation = runner.run(open_conversation(api, agent, session, model))
            talk = Talk(runner, api, screen, conversation)
            status = talk.at_the_prompt() if message is None else talk.once(message)
        except ApiError as error:
            raise StartupError(one_line(error.message)) from None
    if conversation.session_id:
        options = ["--session", conversation.session_id]
        options += ["--url", url] * (url != DEFAULT_URL) + (["--model", model] if model else [])
        screen.note(f"To continue: {program()} chat {shlex.join(options)}")
    return status


def _message(words: list[str]) -> str | None:
    """None asks for a chat at the prompt."""
    if not words and sys.stdin.isatty():
        return None
    return " ".join(
        sys.stdin.buffer.read().decode(errors="replace").rstrip("\n") if word == "-" else word
        for word in words or ["-"]
    )
